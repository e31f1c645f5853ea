import type { Leaf } from '../../src/model/certificate.js';
import { clusterOf, type MemberReport, newestAuthority, newestRoster } from '../../src/model/cluster.js';
import type { Declared, Facts, Machine, MemberInstance } from '../../src/model/facts.js';
import { markClones, settleFolders } from '../../src/observe/copies.js';
import { peerFault, withFault } from '../../src/observe/service.js';
import type { MemberSpec, Spec } from '../../src/spec/types.js';
import { same } from '../../src/util/data.js';
import { DEAF_OPTION } from './files.js';
import type { Host, Model, Slot } from './model.js';

export const NOW = Date.UTC(2030, 0, 1);
const LAYOUT = { state: '/state', config: '/config', binaries: '/bin', run: '/run' };
const UNREACHABLE = { code: 'unreachable', message: 'it is switched off', hint: '' };

export function leafOf(id: string, issuer: string, commonName: string, names: string[]): Leaf {
  const fit = { serverAuth: true, clientAuth: true, keyMatches: true };
  return { id, commonName, names, anchors: [issuer], notBefore: 0, notAfter: 2 * NOW, ...fit };
}

/** Every host has a supplied certificate, whether or not the file uses it. */
export function slotOn(host: Host, dataDir: string): Slot {
  const leaves = { '/tls/cert': leafOf(`supplied on ${host.name}`, 'their-ca', host.name, [host.name]) };
  return host.slots.find((slot) => slot.dataDir === dataDir) ?? { host, dataDir, leaves };
}

/** What the real observer would find in the model. */
export function look(model: Model, spec: Spec): Facts {
  const { members } = spec.etcd;
  const named = [...new Set(members.map(({ host }) => host.name))].map((name) => model.host(name));
  const roster = newestRoster(named.filter(({ up }) => up).map(machineOf));
  const departed = (roster?.hosts ?? []).filter(({ host }) => !named.includes(model.host(host)));
  const hosts = [...new Set([...named, ...departed.map(({ host }) => model.host(host))])].filter(({ up }) => up);
  const declared = members.flatMap((member) => {
    const host = model.host(member.host.name);
    return host.up ? [reportOf(model, slotOn(host, member.dataDir), declaredOf(spec, member, host))] : [];
  });
  const others = hosts
    .flatMap(({ slots }) => slots.filter(({ record }) => record))
    .map((slot) => reportOf(model, slot))
    .filter((other) => !declared.some(({ node }) => node.id === other.node.id));
  const [machines, answers] = [hosts.map(machineOf), [...declared, ...others]];
  const absent = [
    ...members
      .filter(({ host }) => !model.host(host.name).up)
      .map((own) => ({ member: own.name, host: own.host.name, declared: own, ...UNREACHABLE })),
    ...departed
      .filter(({ host }) => !model.host(host).up)
      .map((listing) => ({ member: listing.member, host: listing.host, listing, ...UNREACHABLE })),
  ];
  const settled = settleFolders(
    answers.map(({ node }) => node),
    machines,
  );
  const answering = markClones(settled, machines, absent);
  const brokenLinks = brokenLinksOf(model, answering);
  const nodes = answering.map((node) => {
    const deaf = DEAF_OPTION in (node.settings?.options ?? {}) ? 'it takes no writes' : undefined;
    return node.healthy ? withFault(node, peerFault(node, answering, brokenLinks) ?? deaf) : node;
  });
  const reports = nodes.map((node) => ({ ...answers.find((report) => report.node.id === node.id), node }));
  const ownCa = members.some(({ peer, client }) =>
    [peer.tls, client.tls].some((tls) => tls.type === 'managed' && tls.ca),
  );
  return {
    now: NOW,
    nonce: String(++model.counter),
    machines,
    nodes,
    absent,
    clientsAndProxies: [],
    brokenLinks,
    absentClientsAndProxies: [],
    cluster: clusterOf(machines, nodes, reports),
    pki: { stored: newestAuthority(machines, nodes), supplied: ownCa ? 'own-ca' : undefined, trusted: {}, expiry: {} },
  };
}

function brokenLinksOf({ dropped }: Model, nodes: MemberInstance[]): Facts['brokenLinks'] {
  return nodes.flatMap((from) =>
    nodes
      .filter((to) => dropped.includes(`${from.host}>${to.host}`))
      .flatMap(({ name, settings, declared }) =>
        [settings?.peer ?? [], declared?.member.peer ?? []].flat().map(({ address, port }) => {
          return { machine: from.machine, from: from.name, to: name, side: 'peer', address, port, cause: 'silent' };
        }),
      ),
  );
}

function diskOf(host: Host, dataDir: string): MemberInstance['disk'] {
  const missingMount = host.unmounted ? dataDir : undefined;
  return { realPath: dataDir, folderId: dataDir, mount: '/', freeBytes: 2 ** 40, inMemory: false, missingMount };
}

function machineOf({ name, programs, roster, authority, snapshots }: Host): Machine {
  const host = { name, ssh: { sudo: true }, privileged: true };
  const hasBinaries = Object.keys(programs).length > 0;
  return {
    id: name,
    host,
    layout: LAYOUT,
    isRoot: true,
    listeners: [],
    components: [],
    leftovers: [],
    hasBinaries,
    roster,
    authority,
    snapshots: [...snapshots],
  };
}

function declaredOf({ etcd: { version = '' } }: Spec, member: MemberSpec, host: Host): Declared {
  const overwritten = member.source.type === 'package';
  const program = overwritten ? '/usr/bin/etcd' : `/bin/v${version}/etcd`;
  const supplied = {
    missing: [],
    leaf: slotOn(host, member.dataDir).leaves['/tls/cert'],
    trust: ['their-ca'],
    readable: true,
  };
  return {
    member,
    runtime: { type: 'systemd', env: {}, after: [], directives: {} },
    offer: {
      version,
      program,
      overwritten,
      installed: host.programs[program] === version,
      origin: 'the model',
      variant: '',
    },
    elsewhere: host.slots.find(({ unit, process, dataDir }) => unit?.foreign && process && dataDir !== member.dataDir)
      ?.dataDir,
    userExists: true,
    disk: diskOf(host, member.dataDir),
    sourceAddresses: [],
    supplied: { peer: supplied, client: supplied },
  };
}

function reportOf(model: Model, slot: Slot, declared?: Declared): MemberReport {
  const { host, dataDir, data, record, unit, process } = slot;
  const [raft, entry, healthy] = [model.raftOf(slot), model.entryOf(slot), model.serves(slot)];
  // A member answers nobody until it has had a quorum.
  const answers = healthy || (process && process.pid === slot.answering);
  if (healthy) slot.answering = process?.pid;
  const node: MemberInstance = {
    id: `${host.name} ${dataDir}`,
    name: declared?.member.name ?? record?.name ?? '',
    host: host.name,
    machine: host.name,
    dataDir,
    folder: `/config${dataDir}`,
    data: (!host.unmounted && data) || 'none',
    disk: diskOf(host, dataDir),
    dataInUse: process !== undefined,
    furtherLogs: host.slots
      .filter((other) => data && other.data?.memberId === data.memberId && (other.writes ?? 0) > (slot.writes ?? 0))
      .map((other) => `${host.name} ${other.dataDir}`),
    record,
    settings: record?.current,
    process: process && { pid: String(process.pid), matchesSettings: same(process.settings, record?.current) },
    defined: unit !== undefined,
    enabled: unit?.enabled ?? false,
    edited: {},
    needsFileRepair: false,
    missingPrograms: [record?.current?.program, record?.good?.program, record?.spare].filter(
      (path) => path && !host.programs[path],
    ) as string[],
    leaves: { ...slot.leaves },
    healthy,
    declared,
  };
  if (unit?.foreign) {
    const settings = process?.settings;
    const supervisors = [{ type: 'unit' as const, name: 'etcd', enabled: true, active: process !== undefined }];
    const foreign = entry ? { supervisors, owner: '0:0', agents: [], settings } : undefined;
    Object.assign(node, { foreign, settings, defined: false, enabled: false, missingPrograms: [] });
    if (node.process) node.process.matchesSettings = true;
  }
  if (!answers || !process || !data || !entry) return { node };
  const downgradeTo = process.version >= '3.6' ? raft?.downgradeTo : undefined;
  const sizes = { dbSize: 0, revision: 0, raftIndex: 0, alarms: [] };
  node.status = {
    ...sizes,
    clusterId: data.clusterId,
    id: data.memberId,
    version: process.version,
    leader: healthy ? model.leader : undefined,
    learner: entry.learner,
    downgradeTo,
  };
  return {
    node,
    entries: entry.learner ? undefined : raft?.entries.map((each) => ({ ...each })),
    version: `3.${raft?.minor}`,
  };
}
