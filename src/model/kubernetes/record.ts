import type { Layout } from '../../catalog/layout.js';
import type { NodeRole } from '../../spec/kubernetes/types.js';
import type { KeyPair } from '../certificate.js';
import type { RosterHost } from '../record.js';
import type { ControlSettings, Keeper, NodeSettings } from './settings.js';

/** What Quorate has done on a node's host. Its existence is what makes the node ours. */
export interface NodeRecord {
  name: string;
  role: NodeRole;
  /** The packages that the host did not have before, of kubelet, kubeadm and kubectl. */
  packages: string[];
  /** Unset until kubeadm has finished. What an unfinished one left is cleared before the next try. */
  joined?: boolean;
  /** The last settings that worked, each with a checksum of the files that they gave. */
  node?: NodeSettings;
  nodeSum?: string;
  control?: ControlSettings;
  controlSum?: string;
  /** The intent of an unfinished upgrade of its control plane. */
  upgrading?: string;
  /** Set from before its keepalived is started until that has been removed. */
  keeper?: Keeper;
}

/** A node in the roster that etcd's members keep. */
export type NodeListing = Omit<RosterHost, 'memberId'>;

/** What all control planes must have in common. It is kept with the data that depends on it, on etcd's members. Secret. */
export interface SharedKeys {
  ca: KeyPair;
  frontProxy: KeyPair;
  /** The private key that signs service account tokens. */
  serviceAccount: string;
}

/** What the objects in etcd were made with. It outlasts the control planes, whose successors have to fit it. */
export interface Footprint {
  pods: string;
  services: string;
  domain: string;
  /** Whose service account tokens are about. Unset while that is only the default issuer. */
  issuers?: string[];
  /** Unset after a restore, which may have brought any. */
  version?: string;
}

export interface StoredKeys extends SharedKeys {
  footprint?: Footprint;
  /** Of copies that differ, the latest counts. */
  since: number;
}

export const nodeRecordPath = (layout: Layout): string => `${layout.state}/node.json`;
export const sharedKeysPath = (layout: Layout): string => `${layout.state}/kubernetes-keys.json`;
