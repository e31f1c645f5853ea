/** An entry in etcd's own list of members. */
export interface MembershipEntry {
  id: string;
  /** Empty for a member that was added and has never started. */
  name: string;
  peerUrls: string[];
  /** Whether it has ever served. */
  started: boolean;
  learner: boolean;
}

export interface MemberStatus {
  clusterId: string;
  id: string;
  version: string;
  /** Absent while there is none. */
  leader?: string;
  learner: boolean;
  dbSize: number;
  /** What would be left of it after defragmenting. etcd 3.3 does not say. */
  dbSizeInUse?: number;
  revision: number;
  raftIndex: number;
  alarms: string[];
  /** From 3.6: the version that the data is laid out for, and where a downgrade under way is headed. */
  storageVersion?: string;
  downgradeTo?: string;
}

export interface DataIdentity {
  clusterId: string;
  memberId: string;
}

/** `litter` is anything else that is in the way: files, but no log that etcd could start from. */
export type DataState = 'none' | 'litter' | DataIdentity;
