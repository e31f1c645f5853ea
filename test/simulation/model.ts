import type { Leaf } from '../../src/model/certificate.js';
import type { DataIdentity, MembershipEntry } from '../../src/model/member.js';
import type { Authority, MemberRecord, Roster } from '../../src/model/record.js';
import type { Bootstrap, Settings, Side } from '../../src/model/settings.js';
import { FATAL_OPTION, HOSTS } from './files.js';

/** A data directory with its service. */
export interface Slot {
  host: Host;
  dataDir: string;
  data?: DataIdentity;
  /** How many of the cluster's writes its data has. */
  writes?: number;
  record?: MemberRecord;
  unit?: { settings: Settings; bootstrap?: Bootstrap; enabled: boolean; foreign?: boolean };
  /** The foreign unit that a takeover has put aside. */
  retired?: Slot['unit'];
  /** A process is not `ready` until some time has passed, as it has after a wait or a look. */
  process?: { pid: number; settings: Settings; version: string; ready: boolean };
  /** The last process that has had a quorum. */
  answering?: number;
  leaves: Record<string, Leaf>;
}

export interface Host {
  name: string;
  up: boolean;
  slots: Slot[];
  /** The version of each installed program. */
  programs: Record<string, string>;
  roster?: Roster;
  authority?: Authority;
  snapshots: string[];
  /** Set while the disk with its data directories is not mounted. */
  unmounted?: boolean;
}

interface Raft {
  entries: MembershipEntry[];
  minor?: number;
  downgradeTo?: string;
  hasServed: boolean;
  writes?: number;
}

export const minorOf = (version: string) => Number(version.split('.')[1]);
export const peerUrlOf = ({ peer }: Settings) => `${peer.secure ? 'https' : 'http'}://${peer.address}:${peer.port}`;
export const bareHost = (name: string): Host => ({ name, up: true, slots: [], programs: {}, snapshots: [] });

/** Hosts and etcd, in as few rules as will do. It shares no logic with the planner, whose twin it is. */
export class Model {
  hosts = HOSTS.map(bareHost);
  clusters: Record<string, Raft> = {};
  leader?: string;
  counter = 0;
  /** `h1>h2` says that what h1 dials on h2 is dropped. */
  dropped: string[] = [];

  host(name: string): Host {
    return this.hosts.find((host) => host.name === name) as Host;
  }

  get slots(): Slot[] {
    return this.hosts.flatMap((host) => host.slots);
  }

  /** The cluster that has ever taken a write. */
  get raft(): Raft | undefined {
    return Object.values(this.clusters).find(({ hasServed }) => hasServed);
  }

  raftOf({ data }: Slot): Raft | undefined {
    return data && this.clusters[data.clusterId];
  }

  entryOf(slot: Slot): MembershipEntry | undefined {
    return this.raftOf(slot)?.entries.find(({ id }) => id === slot.data?.memberId);
  }

  /** The running voters that a member is connected to, itself included. */
  contactsOf(slot: Slot): Slot[] {
    const voters = this.slots.filter(
      (other) =>
        other.process?.ready && this.raftOf(other) === this.raftOf(slot) && this.entryOf(other)?.learner === false,
    );
    return voters.filter((other) => other === slot || this.connected(slot, other));
  }

  serves(slot: Slot): boolean {
    const voters = this.raftOf(slot)?.entries.filter(({ learner }) => !learner).length ?? 0;
    return Boolean(slot.process?.ready && this.entryOf(slot)) && 2 * this.contactsOf(slot).length > voters;
  }

  get serving(): Slot[] {
    return this.slots.filter((slot) => this.entryOf(slot)?.learner === false && this.serves(slot));
  }

  /** Raft gets by while one of the two still listens where the other looks for it. */
  private connected(a: Slot, b: Slot): boolean {
    const findable = (slot: Slot, by: Slot) =>
      slot.process &&
      !this.dropped.includes(`${by.host.name}>${slot.host.name}`) &&
      this.entryOf(slot)?.peerUrls[0] === peerUrlOf(slot.process.settings);
    return Boolean(findable(a, b) || findable(b, a)) && handshake(a, b) && handshake(b, a);
  }

  /** Starts a service's process, which exits wherever etcd would. */
  launch(slot: Slot) {
    slot.process = undefined;
    const { settings, bootstrap } = slot.unit ?? {};
    const version = settings && slot.host.programs[settings.program];
    if (!settings || !version || FATAL_OPTION in settings.options || slot.host.unmounted) return;
    const hosts = settings.peer.tls.mode === 'verified' ? (settings.peer.tls.allowedHosts?.length ?? 0) : 0;
    if (hosts > 0 && minorOf(version) < (hosts > 1 ? 5 : 4)) return;
    if (slot.host.slots.some(({ process }) => process?.settings.peer.port === settings.peer.port)) return;
    const process = { pid: ++this.counter, settings, version, ready: false };
    slot.data ??= bootstrap && this.bootstrap({ ...slot, process }, bootstrap);
    const agreed = this.raftOf(slot)?.minor ?? 0;
    const tolerated = minorOf(version) === 4 && 'next-cluster-version-compatible' in settings.options;
    if (this.entryOf(slot) && (minorOf(version) >= agreed || tolerated)) slot.process = process;
  }

  /** Whether a member's ID is anywhere else with more of its writes. */
  isOutdated(slot: Slot): boolean {
    return this.slots.some(
      ({ data, writes = 0 }) => data && data.memberId === slot.data?.memberId && writes > (slot.writes ?? 0),
    );
  }

  private bootstrap(
    slot: Slot & Required<Pick<Slot, 'process'>>,
    { state, token, cluster }: Bootstrap,
  ): DataIdentity | undefined {
    const urls = cluster.map(({ peerUrl }) => peerUrl).sort();
    if (new Set(cluster.map(({ name }) => name)).size < cluster.length) return undefined;
    const matches = ({ entries }: Raft) => String(entries.flatMap(({ peerUrls }) => peerUrls).sort()) === String(urls);
    const told = this.slots.find(
      (other) => other.process && this.entryOf(other) && handshake(slot, other) && matches(this.raftOf(other) as Raft),
    );
    const clusterId = state === 'new' ? `${token} ${urls}` : told?.data?.clusterId;
    if (!clusterId) return undefined;
    const entries = cluster.map(({ name, peerUrl }) => ({ ...this.newEntry(peerUrl, false), name }));
    this.clusters[clusterId] ??= { entries, hasServed: false };
    const raft = this.clusters[clusterId];
    const entry = raft.entries.find(({ peerUrls }) => peerUrls[0] === peerUrlOf(slot.process.settings));
    if (!entry || entry.started || minorOf(slot.process.version) < (raft.minor ?? 0)) return undefined;
    return { clusterId, memberId: entry.id };
  }

  newEntry(peerUrl: string, learner: boolean): MembershipEntry {
    return { id: (++this.counter).toString(16), name: '', peerUrls: [peerUrl], started: false, learner };
  }

  /** Time passes: processes get ready, a leader is elected, and members say who they are. */
  settle() {
    for (const slot of this.slots) {
      if (slot.process && !this.entryOf(slot)) slot.process = undefined;
      if (slot.process) slot.process.ready = true;
    }
    for (const slot of this.slots.filter((each) => this.serves(each))) {
      Object.assign(this.entryOf(slot) as MembershipEntry, { started: true, name: slot.process?.settings.name });
      const raft = this.raftOf(slot) as Raft;
      raft.hasServed = true;
      raft.minor ??= minorOf(slot.process?.version ?? '');
    }
    const { raft, serving } = this;
    if (raft && serving.length > 0) raft.writes = (raft.writes ?? 0) + 1;
    for (const slot of serving) slot.writes = raft?.writes;
    const ids = serving.map(({ data }) => data?.memberId);
    if (!ids.includes(this.leader)) this.leader = ids[this.counter % ids.length];
  }

  /** The leader sets the cluster's version to the lowest that a member runs, once it has heard from all. */
  monitorVersions() {
    const raft = this.raft;
    const minors = this.serving.map(({ process }) => minorOf(process?.version ?? ''));
    if (!raft || minors.length < raft.entries.length) return;
    const lowest = Math.min(...minors);
    if (raft.downgradeTo && Math.max(...minors) === minorOf(raft.downgradeTo)) raft.downgradeTo = undefined;
    raft.minor = raft.downgradeTo ? minorOf(raft.downgradeTo) : lowest;
  }

  /** Makes the cluster one that somebody else set up. */
  disown() {
    for (const slot of this.slots) {
      if (!slot.unit || !slot.process) continue;
      const settings: Settings = { ...slot.unit.settings, program: '/old/etcd', runtime: { type: 'external' } };
      Object.assign(slot.host, { roster: undefined, programs: { [settings.program]: slot.process.version } });
      Object.assign(slot, { record: undefined, unit: { settings, enabled: true, foreign: true } });
      slot.process.settings = settings;
    }
  }

  /** `cp -a` of a data directory, or with `whole` the clone of a host's disk. What is there already stays. */
  copyData(from: Slot, to: Slot, whole = false) {
    if (to.data || to.record) return;
    Object.assign(to, { data: from.data, writes: from.writes }, whole && { record: from.record });
    if (!to.host.slots.includes(to)) to.host.slots.push(to);
  }

  powerOff(host: Host) {
    host.up = false;
    for (const slot of host.slots) slot.process = undefined;
  }

  powerOn(host: Host) {
    if (host.up) return;
    host.up = true;
    for (const slot of host.slots) if (slot.unit?.enabled) this.launch(slot);
  }

  copy(): Model {
    return Object.assign(new Model(), structuredClone({ ...this }));
  }
}

function shownBy(slot: Slot, { tls }: Side): Leaf | undefined {
  return tls.mode === 'none' || !tls.pair ? undefined : slot.leaves[tls.pair.cert];
}

/** Whether `caller` can open a connection to the peer port of `server`. */
function handshake(caller: Slot, server: Slot): boolean {
  const [from, to] = [caller.process?.settings.peer, server.process?.settings.peer];
  if (!from || !to) return false;
  if (!to.secure) return true;
  const [theirs, ours] = [shownBy(server, to), shownBy(caller, from)];
  if (from.tls.mode === 'none') return false;
  if (
    from.tls.mode === 'verified' &&
    !(from.tls.trust.includes(theirs?.anchors[0] ?? '') && theirs?.names.includes(to.address))
  )
    return false;
  const named = ({ tls }: Side, leaf?: Leaf) =>
    tls.mode !== 'verified' ||
    ((tls.allowedName ?? leaf?.commonName) === leaf?.commonName &&
      (tls.allowedHosts?.some((host) => leaf?.names.includes(host)) ?? true));
  if (!named(from, theirs) || !named(to, ours)) return false;
  return to.tls.mode !== 'verified' || to.tls.trust.includes(ours?.anchors[0] ?? '');
}
