import type { MemberStatus, MembershipEntry } from '../model/member.js';
import { DENIAL } from './auth.js';
import { dial, type Endpoint } from './dial.js';
import { GrpcChannel, GrpcError } from './grpc.js';
import { encode, type Fields, type Message } from './wire.js';

/** Two hashes can be compared only if they span the same revisions. */
export interface Hash {
  hash: number;
  revision: number;
  compacted: number;
}

export interface Alarm {
  member: string;
  kind: string;
}

const ALARM_KINDS = ['NONE', 'NOSPACE', 'CORRUPT'];
const DEACTIVATE = 2;
const PERMISSION_DENIED = 7;
const LESS = 2;
/** About what a small key takes. */
const PROOF_BYTES = 256;
const DOWNGRADE_ACTIONS = { validate: 0, enable: 1, cancel: 2 };

/** The calls that Quorate makes of one member. Field numbers are those of etcd's rpc.proto. */
export class EtcdClient {
  private constructor(
    private readonly channel: GrpcChannel,
    private readonly timeoutMs: number,
  ) {}

  /** Connects, does `work` and hangs up. The time limit holds for each call. */
  static async use<T>(endpoint: Endpoint, timeoutMs: number, work: (client: EtcdClient) => Promise<T>): Promise<T> {
    const channel = new GrpcChannel(await dial(endpoint, 'h2', timeoutMs));
    try {
      return await work(new EtcdClient(channel, timeoutMs));
    } finally {
      channel.close();
    }
  }

  async status(): Promise<MemberStatus> {
    const reply = await this.call('Maintenance/Status');
    const downgrade = reply.message(13);
    return {
      clusterId: reply.message(1).id(1),
      id: reply.message(1).id(2),
      version: reply.text(2),
      dbSize: reply.number(3),
      dbSizeInUse: reply.number(9) || undefined,
      revision: reply.message(1).number(3),
      leader: reply.flag(4) ? reply.id(4) : undefined,
      raftIndex: reply.number(5),
      alarms: [...new Set(reply.texts(8).flatMap((error) => /alarm:(\w+)/.exec(error)?.[1] ?? []))],
      learner: reply.flag(10),
      storageVersion: reply.text(11) || undefined,
      downgradeTo: downgrade.flag(1) ? downgrade.text(2) : undefined,
    };
  }

  /** Succeeds only if a quorum stands behind this member, and it has applied all that was committed. */
  async linearizableRead(): Promise<void> {
    await this.call('KV/Range', { 1: 'health' }).catch((error: unknown) => {
      // Permissions are checked after the quorum has been.
      if (!(error instanceof GrpcError && error.status === PERMISSION_DENIED)) throw error;
    });
  }

  /** Of all keys and their history up to a revision, or with 0 up to the latest. */
  async hash(revision: number): Promise<Hash> {
    const reply = await this.call('Maintenance/HashKV', { 1: revision });
    const compacted = Number(BigInt.asIntN(64, reply.integer(3)));
    return { hash: reply.number(2), revision: revision || reply.message(1).number(3), compacted };
  }

  /** A put whose condition never holds. It passes etcd's limits and goes through raft like any write, and changes nothing. */
  async proveWrite(): Promise<void> {
    const never = encode({ 1: LESS, 3: 'health', 4: 0 });
    const put = encode({ 2: encode({ 1: 'health', 2: new Uint8Array(PROOF_BYTES) }) });
    await this.call('KV/Txn', { 1: never, 2: put }).catch((error: unknown) => {
      // Permissions are checked once the request has been committed.
      if (!(error instanceof GrpcError && DENIAL.test(error.message))) throw error;
    });
  }

  /** Goes through raft, so it takes a quorum. etcd 3.3 leaves alarms out of a member's status. */
  async alarms(): Promise<Alarm[]> {
    const alarms = (await this.call('Maintenance/Alarm')).messages(2);
    return alarms.map((alarm) => ({ member: alarm.id(1), kind: ALARM_KINDS[alarm.number(2)] ?? 'UNKNOWN' }));
  }

  async disarm({ member, kind }: Alarm): Promise<void> {
    await this.call('Maintenance/Alarm', { 1: DEACTIVATE, 2: BigInt(`0x${member}`), 3: ALARM_KINDS.indexOf(kind) });
  }

  async members(): Promise<MembershipEntry[]> {
    return (await this.call('Cluster/MemberList')).messages(2).map((member) => ({
      id: member.id(1),
      name: member.text(2),
      peerUrls: member.texts(3),
      started: member.texts(4).length > 0,
      learner: member.flag(5),
    }));
  }

  async addMember(peerUrl: string, learner: boolean): Promise<void> {
    await this.call('Cluster/MemberAdd', { 1: peerUrl, 2: learner });
  }

  async promoteMember(id: string): Promise<void> {
    await this.call('Cluster/MemberPromote', { 1: BigInt(`0x${id}`) });
  }

  async updateMember(id: string, peerUrl: string): Promise<void> {
    await this.call('Cluster/MemberUpdate', { 1: BigInt(`0x${id}`), 2: peerUrl });
  }

  async removeMember(id: string): Promise<void> {
    await this.call('Cluster/MemberRemove', { 1: BigInt(`0x${id}`) });
  }

  /** Only the leader takes this call. */
  async moveLeader(id: string): Promise<void> {
    await this.call('Maintenance/MoveLeader', { 1: BigInt(`0x${id}`) });
  }

  async downgrade(action: keyof typeof DOWNGRADE_ACTIONS, series?: string): Promise<void> {
    await this.call('Maintenance/Downgrade', { 1: DOWNGRADE_ACTIONS[action], 2: series });
  }

  stream(method: string): AsyncGenerator<Fields> {
    return this.channel.stream(method, {}, this.timeoutMs);
  }

  /** For the calls that belong to other modules. */
  call(method: string, request: Message = {}): Promise<Fields> {
    return this.channel.call(method, request, this.timeoutMs);
  }
}
