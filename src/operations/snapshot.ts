import { resolve } from 'node:path';
import { agreementIn } from '../apply/perform/agreement.js';
import { readSnapshots } from '../backup/on-hosts.js';
import {
  BadSnapshot,
  saveSnapshotFile,
  streamSnapshot,
  UnhashedDatabase,
  verifySnapshot,
  whyNotReplace,
} from '../backup/snapshot-file.js';
import { defaultBackupDir } from '../catalog/layout.js';
import { EtcdClient } from '../etcd/client.js';
import type { Endpoint } from '../etcd/dial.js';
import { HostPool } from '../host/pool.js';
import { readerOf } from '../host/reader.js';
import { dissentOf } from '../model/agreement.js';
import type { Snapshot } from '../model/backups.js';
import { settingsIn } from '../model/cluster.js';
import type { Agreement, Facts, MemberInstance, UnreachableMember } from '../model/facts.js';
import { absentMembers, declaredNodes, followersFirst, machineOf, votingNodes } from '../model/queries.js';
import { snapshotsFolder } from '../model/record.js';
import { NEW_CA } from '../model/settings.js';
import { readExport } from '../pki/export.js';
import { checkCreated } from '../plan/checks/ownership.js';
import { restore as restoration } from '../plan/disaster/restore.js';
import type { Intent } from '../plan/goal.js';
import { checkMemberNames } from '../plan/members/start-stop.js';
import type { Spec } from '../spec/types.js';
import { uniqueBy } from '../util/data.js';
import { failure, messageOf, QuorateError, refusal } from '../util/errors.js';
import { MINUTE } from '../util/time.js';
import { changeCluster } from './change.js';
import type { Pipe } from './files.js';
import type { ApplyOptions, ApplyResult, Warn } from './options.js';
import { RealWorld } from './real-world.js';

export interface SaveOptions {
  /** Takes this member's data, without comparing it with the others'. */
  from?: string;
  pipe?: Pipe;
  /** Ends the transfer. */
  signal: AbortSignal;
  /** Called once the member is chosen, before the transfer. */
  onStart: (member: string) => void;
  onProgress: (received: number, total: number) => void;
  warn: Warn;
}

export async function saveSnapshot(
  spec: Spec,
  file: string,
  { from, pipe, signal, onStart, onProgress, warn }: SaveOptions,
): Promise<Snapshot & { member: string }> {
  checkMemberNames(spec, from === undefined ? [] : [from]);
  const stream = pipe?.();
  const obstacle = stream ? undefined : await whyNotReplace(resolve(file));
  if (obstacle) {
    const hint = 'Only a snapshot is replaced. Name another file, or - for standard output.';
    throw refusal('not-a-snapshot', `${file} is there already, and ${obstacle}`, hint);
  }
  return RealWorld.use(
    spec,
    async (world) => {
      const facts = await world.observe();
      checkCreated(spec, facts);
      const endpoint = (own: MemberInstance): Promise<Endpoint> =>
        world.observer.endpoint(own, machineOf(facts, own), settingsIn(own));
      const node =
        from === undefined ? sourceOf(facts, await agreementIn({ facts, endpoint }), warn) : named(facts, from);
      onStart(node.name);
      const options = { onProgress, signal, size: node.status?.dbSize ?? 0 };
      const snapshot = await EtcdClient.use(await endpoint(node), MINUTE, (client) =>
        stream ? streamSnapshot(client, stream, options) : saveSnapshotFile(client, resolve(file), options),
      ).catch((error: unknown) => {
        throw failure(
          'snapshot-failed',
          `could not save ${stream ? 'the snapshot' : file}: ${messageOf(error)}`,
          `${stream ? 'Discard what was written' : 'No file was written or replaced'}. Mend the cause and try again.`,
        );
      });
      return { ...snapshot, member: node.name };
    },
    new HostPool({ bulk: true }),
  );
}

/** Only data that a majority agrees on. Where no majority answers, the member that has most is the best there is. */
function sourceOf(facts: Facts, agreement: Agreement, warn: Warn): MemberInstance {
  const { agreeing, differing, majority } = agreement;
  if (differing.length > 0 && !majority) {
    const hint = 'See `quorate doctor`. `--from MEMBER` saves the data of one member, right or wrong.';
    throw refusal('data-differs', `no snapshot was saved: ${dissentOf(agreement)}`, hint);
  }
  const candidates = votingNodes(facts).filter(
    ({ name, status }) => status && (agreeing.length === 0 || agreeing.includes(name)),
  );
  const [healthy] = followersFirst(candidates.filter((node) => node.healthy));
  const source = healthy ?? candidates.sort((a, b) => (b.status?.raftIndex ?? 0) - (a.status?.raftIndex ?? 0))[0];
  if (!source) throw failure('no-member', 'no member answers', 'See `quorate status`.');
  if (differing.length > 0)
    warn([`Saving from ${source.name}, since ${dissentOf(agreement)}. See \`quorate doctor\`.`]);
  if (!healthy) warn([`The cluster has no quorum, so ${source.name} may lack the latest writes.`]);
  else if (!majority) warn([`The data of ${source.name} could not be compared with that of a majority.`]);
  return source;
}

/** A member that is split off is as good as any here. */
function named({ nodes }: Facts, from: string): MemberInstance {
  const node = nodes.find(({ name, status }) => name === from && status);
  if (!node) throw failure('no-member', `${from} does not answer`, 'See `quorate status`.');
  return node;
}

function checked(file: string, kind: 'failed' | 'refused', takesDatabase = false): Promise<Snapshot> {
  return verifySnapshot(resolve(file), takesDatabase).catch((error: unknown) => {
    if (!(error instanceof BadSnapshot)) throw error;
    throw new QuorateError(
      kind,
      'bad-snapshot',
      error.message,
      error instanceof UnhashedDatabase
        ? 'Prefer a snapshot; `quorate snapshot list` shows those on the hosts. If this is all that is left, pass --skip-hash-check to `quorate snapshot restore`.'
        : 'Use another; `quorate snapshot list` shows those on the hosts.',
    );
  });
}

export function checkSnapshot(file: string): Promise<Snapshot> {
  return checked(file, 'failed');
}

export interface ListedSnapshot {
  member: string;
  host: string;
  path: string;
  size: number;
  time: string;
}

/** Those on the hosts, oldest first. `absent` are the members that could not be asked. */
export function listSnapshots(spec: Spec): Promise<{ snapshots: ListedSnapshot[]; absent: UnreachableMember[] }> {
  return RealWorld.use(spec, async (world) => {
    const facts = await world.observer.observe({ filesOnly: true });
    const found = declaredNodes(facts).map(async (node) => {
      const { host, layout } = machineOf(facts, node);
      const reader = readerOf(world.hosts.get(host));
      const dir = node.declared.member.backup?.dir ?? defaultBackupDir(spec.name);
      const [backups, safeguards] = await Promise.all([
        // Under any member's name, since this one may have had another.
        readSnapshots(reader, `${dir}/${spec.name}-`, true),
        readSnapshots(reader, `${snapshotsFolder(layout)}/`, true),
      ]);
      return [...backups, ...safeguards].map((snapshot) => ({ member: node.name, host: node.host, ...snapshot }));
    });
    const all = uniqueBy((await Promise.all(found)).flat(), ({ host, path }) => `${host}:${path}`).sort(
      (a, b) => a.time - b.time,
    );
    const snapshots = all.map((snapshot) => ({ ...snapshot, time: new Date(snapshot.time).toISOString() }));
    return { snapshots, absent: absentMembers(facts) };
  });
}

export interface RestoreOptions extends ApplyOptions {
  /** The file that `certs export` wrote. */
  certs?: string;
  newCa?: boolean;
  lost?: string[];
  /** Takes a copy of a member's `member/snap/db` too. */
  skipHashCheck?: boolean;
}

export async function restoreSnapshot(
  spec: Spec,
  file: string,
  { certs, newCa, lost = [], skipHashCheck, ...options }: RestoreOptions,
): Promise<ApplyResult> {
  checkMemberNames(spec, lost);
  const exported = certs === undefined ? undefined : await readExport(certs);
  const snapshot = await checked(file, 'refused', skipHashCheck);
  const intend = ({ keyring, kubernetesKeyring }: RealWorld): Intent => {
    const fresh = newCa ? NEW_CA : undefined;
    const signer = exported?.etcd ? keyring.addSigner(exported.etcd) : fresh;
    const id = exported?.kubernetes ? kubernetesKeyring.add(exported.kubernetes) : fresh;
    return restoration({
      snapshot,
      signer,
      kubernetes: id ? { id, footprint: exported?.kubernetes?.footprint } : undefined,
      lost,
    });
  };
  return changeCluster(spec, intend, options);
}
