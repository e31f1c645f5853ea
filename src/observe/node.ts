import { inspectData, isInUse, logCovers, parseData, walDirOf } from '../etcd/data-dir.js';
import { readGroupId } from '../host/accounts.js';
import { readDisk } from '../host/disk.js';
import { readFile, readFolder, type StoredFile } from '../host/files.js';
import type { KeyPair } from '../model/certificate.js';
import type { MemberInstance } from '../model/facts.js';
import type { Account } from '../model/host.js';
import type { DataState } from '../model/member.js';
import { folderOf, type MemberRecord } from '../model/record.js';
import { issuedPair, pairOf, type Settings, SIDES, trustOf, trustPath } from '../model/settings.js';
import { hasUnmountedData } from '../model/supervisors.js';
import { bootstrapFile, definitionOf, serviceOf } from '../render/service.js';
import { runtimeOf, USUAL_RUNTIME } from '../runtimes/index.js';
import { inheritedBy, passesFor, unshielded } from '../runtimes/shield.js';
import { startedFrom } from '../runtimes/stamp.js';
import type { MemberSpec } from '../spec/types.js';
import { same, union } from '../util/data.js';
import { sh } from '../util/shell.js';
import { assumedOffer, type DeclaredDraft, orderOf, readPair } from './declared.js';
import { hostVariablesOf } from './host-variables.js';
import { inspectIncumbent } from './incumbent.js';
import type { Visit } from './survey.js';

/** A node as its host alone describes it: certificates are still PEM, and etcd has not been asked. */
export interface NodeDraft extends Omit<MemberInstance, 'leaves' | 'healthy' | 'declared'> {
  pairs: Record<string, Partial<KeyPair>>;
  elsewhere?: string;
}

interface Subject {
  machine: string;
  dataDir: string;
  record?: MemberRecord;
  wish?: DeclaredDraft;
}

const UNEDITED: MemberInstance['edited'] = {};
const UNDEFINED = { defined: false, enabled: false, edited: UNEDITED, needsFileRepair: false, missingPrograms: [] };
export const FOLDER_FILES = ['*.pem', 'bootstrap.env'];

/** Asks, before the record is known, what `inspectNode` will ask if the member is as the file says. */
export async function prefetchNode({ spec, reader, layout }: Visit, member: MemberSpec): Promise<void> {
  const folder = folderOf(layout, member.dataDir);
  const paths = runtimeOf(member.runtime ?? USUAL_RUNTIME).paths({ name: member.service, folder });
  await Promise.all([
    reader.ask(inspectData(member)),
    isInUse(reader, member.dataDir),
    readFolder(reader, folder, FOLDER_FILES),
    isExecutable(reader, assumedOffer(orderOf(spec, member, layout)).program),
    ...paths.map((path) => readFile(reader, path)),
  ]);
}

export async function inspectNode(visit: Visit, { machine, dataDir, record, wish }: Subject): Promise<NodeDraft> {
  const { host, reader, layout } = visit;
  const folder = folderOf(layout, dataDir);
  const current = record?.current;
  const options = (current ?? wish?.member)?.options ?? {};
  const [data, dataInUse, files, found] = await Promise.all([
    reader.ask(inspectData({ dataDir, options })),
    isInUse(reader, dataDir),
    readFolder(reader, folder, FOLDER_FILES),
    current ? runtimeOf(current.runtime).inspect({ name: current.service, folder }, reader) : wish?.service,
  ]);
  // Data that is in use where it should be has been moved off its former disk on purpose.
  const mounts = dataInUse ? [] : record?.mounts;
  const [disk, walDisk] = await Promise.all(
    [dataDir, options['wal-dir']].map((path) => (path === undefined ? undefined : readDisk(reader, path, mounts))),
  );
  const running = [current, record?.good].find(
    (own) => own && found?.process && startedFrom(found.process, serviceOf(own)),
  );
  const stored = storedData(parseData(data), record);
  const unclaimed = typeof stored === 'object' && !current && !record?.clusterId;
  const {
    foreign,
    running: incumbent,
    elsewhere,
  } = visit.spec.etcd.existing && wish && !running ? await inspectIncumbent(visit, wish, folder, unclaimed) : {};
  const identity = {
    id: `${machine} ${dataDir}`,
    name: wish?.member.name ?? record?.name ?? dataDir,
    host: wish?.member.host.name ?? host.name,
    machine,
    dataDir,
    folder,
    record,
    walDir: current || typeof wish?.walDir === 'object' ? options['wal-dir'] : undefined,
    disk,
    walDisk,
  };
  if (foreign) {
    const { pid, settings, data = stored } = incumbent ?? {};
    const process = pid === undefined ? undefined : { pid, matchesSettings: true };
    const pairs = await readPairs(visit, files, settings, folder);
    return { ...identity, ...UNDEFINED, foreign, data, settings, process, pairs };
  }
  // A record outlives `destroy`, and its service's name may have gone to somebody else since.
  const usurped = found?.foreign !== undefined && !running;
  const service = usurped ? undefined : found;
  const process = service?.process;
  const settings = running ?? current;
  const programs = union([current?.program, record?.good?.program, record?.spare].flatMap((program) => program ?? []));
  const inherited = running ? inheritedBy(process, serviceOf(running)) : [];
  const [edited, pairs, present] = await Promise.all([
    settings ? readEdits(visit, settings, usurped, inherited) : UNEDITED,
    readPairs(visit, files, settings, folder),
    Promise.all(programs.map((program) => isExecutable(reader, program))),
  ]);
  const curable = inherited.length > 0 && settings !== undefined && lacksShield(settings, edited);
  const env = (settings ?? wish)?.runtime.env ?? {};
  return {
    ...identity,
    data: stored,
    dataInUse,
    elsewhere,
    settings,
    process: process && { pid: process.pid, matchesSettings: running !== undefined },
    defined: settings !== undefined && definitionOf(settings).some(({ path }) => edited[path] !== ''),
    enabled: service?.enabled ?? false,
    edited,
    inherited: curable ? inherited : undefined,
    hostVariables: hostVariablesOf(service?.variableSources ?? [], env, curable ? [] : inherited),
    needsFileRepair: needsFileRepair(visit, files, settings, record),
    missingPrograms: programs.filter((_, i) => !present[i]),
    pairs,
  };
}

/** Copies are rare, and only they cost a further round trip. */
export async function withFurtherLogs({ reader }: Visit, node: NodeDraft, all: NodeDraft[]): Promise<NodeDraft> {
  const copies = all.filter((other) => other !== node && typeof other.data === 'object' && same(other.data, node.data));
  if (copies.length === 0 || [node, ...copies].some(({ dataInUse }) => dataInUse)) return node;
  const covered = await Promise.all(copies.map((other) => logCovers(reader, logOf(node), logOf(other))));
  return { ...node, furtherLogs: copies.filter((_, i) => !covered[i]).map(({ id }) => id) };
}

function logOf({ dataDir, walDir }: NodeDraft): string {
  return walDir ?? walDirOf({ dataDir, options: {} });
}

/** A takeover that was cut short may have left the data within the stopped container. */
function storedData(found: DataState, record: MemberRecord | undefined): DataState {
  const { predecessor, clusterId, memberId } = record ?? {};
  const within = typeof found !== 'object' && predecessor?.supervisors.some(hasUnmountedData);
  return within && clusterId && memberId ? { clusterId, memberId } : found;
}

/** A client or proxy. It has no data and no record of this kind: what it runs is its component. */
export async function inspectClientOrProxy(
  visit: Visit,
  machine: string,
  { member }: DeclaredDraft,
  folder: string,
): Promise<NodeDraft> {
  const files = await readFolder(visit.reader, folder, FOLDER_FILES);
  const { name, host, dataDir } = member;
  return {
    id: `${machine} ${folder}`,
    name,
    host: host.name,
    machine,
    dataDir,
    folder,
    data: 'none',
    ...UNDEFINED,
    pairs: await fitPairs(visit, files, member, folder),
  };
}

async function isExecutable(reader: Visit['reader'], path: string): Promise<boolean> {
  return (await reader.ask(sh`[ -x ${path} ] && echo yes`)) !== '';
}

async function readEdits(
  { reader }: Visit,
  settings: Settings,
  usurped: boolean,
  inherited: string[],
): Promise<Record<string, string>> {
  const edits = definitionOf(settings).map(async (file): Promise<[string, string][]> => {
    const found = usurped ? '' : ((await readFile(reader, file.path)) ?? '');
    return passesFor(found, file, inherited) ? [] : [[file.path, found]];
  });
  return Object.fromEntries((await Promise.all(edits)).flat());
}

function lacksShield(settings: Settings, edited: Record<string, string>): boolean {
  return definitionOf(settings).some((file) => edited[file.path] === unshielded(file).content);
}

/** The pairs in a folder that their service can read, and nobody else. */
async function fitPairs(
  { host, reader }: Visit,
  files: StoredFile[],
  account: Account | undefined,
  folder: string,
): Promise<NodeDraft['pairs']> {
  const groupId = account && host.privileged ? await readGroupId(reader, account) : undefined;
  const fit = files.filter(({ path, content, bits, gid }) => {
    const shared = host.privileged && path !== issuedPair(folder, 'admin').cert;
    return (
      content.includes('PRIVATE KEY') &&
      (shared ? bits === 'rw-r-----' && gid === (groupId ?? gid) : bits === 'rw-------')
    );
  });
  return Object.fromEntries(fit.map(({ path, content }) => [path, { cert: content, key: content }]));
}

/** The pairs in the member's folder, and those that its settings name elsewhere. */
async function readPairs(
  visit: Visit,
  files: StoredFile[],
  settings: Settings | undefined,
  folder: string,
): Promise<NodeDraft['pairs']> {
  const { reader, keyring } = visit;
  const pairs = await fitPairs(visit, files, settings, folder);
  keyring.addAdmin(pairs[issuedPair(folder, 'admin').cert] ?? {});
  const elsewhere = SIDES.flatMap((side) => (settings && pairOf(settings[side])) ?? []).filter(
    ({ cert }) => !cert.startsWith(`${folder}/`),
  );
  const found = await Promise.all(elsewhere.map(async (paths) => [paths.cert, await readPair(reader, paths)]));
  return { ...pairs, ...Object.fromEntries(found) };
}

function needsFileRepair({ keyring }: Visit, files: StoredFile[], settings?: Settings, record?: MemberRecord): boolean {
  if (!settings) return false;
  const contentOf = (path: string): string | undefined => files.find((file) => file.path === path)?.content;
  const bootstrap = bootstrapFile(settings.folder, record?.bootstrap);
  const bundles = SIDES.map((side) => trustOf(settings[side])).filter((trust) => trust.length > 0);
  const intact = bundles.map((trust) =>
    same(keyring.addAuthorities(contentOf(trustPath(settings.folder, trust))), trust),
  );
  return intact.includes(false) || contentOf(bootstrap.path) !== bootstrap.content;
}
