import type { NodeSpec } from '../../spec/kubernetes/types.js';
import type { Leaf } from '../certificate.js';
import type { LockTarget } from '../facts.js';
import type { Footprint, NodeListing, NodeRecord } from './record.js';
import type { Bridge, Published } from './settings.js';

export interface KubeFacts {
  /** The hosts that were reached: the file's first, in its order. */
  nodes: KubeNode[];
  absent: AbsentNode[];
  /** Unset while no API server answers. */
  api?: Api;
  /** The cluster's keys, and by machine the copy that each of etcd's hosts has. */
  keys?: Keys;
  copies: Record<string, Keys>;
  /** Whether etcd holds the objects of a cluster that there are no keys for. */
  occupied: boolean;
  /** Digests of what the file asks to have applied. Unset where that is nothing, or was not read. */
  addons: Pick<Published, 'network' | 'manifests'>;
}

/** The shared keys, by the ID of their CA. */
export interface Keys {
  id: string;
  footprint?: Footprint;
}

/** One host: a node, a node to be, or what is left of one. */
export interface KubeNode {
  /** The recorded name, or else the file's. */
  name: string;
  site: LockTarget;
  /** Unset for a host that has left the file. */
  declared?: NodeSpec;
  listing?: NodeListing;
  record?: NodeRecord;
  /** Whether kubeadm has been at work there. */
  used: boolean;
  /** The ID of the CA that it has. */
  authority?: string;
  /** Why the host cannot be the file's node. */
  obstacle?: { problem: string; hint: string };
  address: string;
  dir: string;
  /** The version of each of kubelet, kubeadm and kubectl that is there. */
  versions: Record<string, string>;
  /** Whether its files, sysctls, holds and container runtime are as they were left. */
  intact: boolean;
  running: boolean;
  /** Whether its firewall drops what pods send between nodes. */
  dropsForwarded: boolean;
  firewalld: boolean;
  /** Whether it may not resize the conntrack table, as in a container. */
  fixedConntrack: boolean;
  /** Unset unless its files and routes agree. */
  bridge?: Bridge;
  control?: Control;
}

export interface Control {
  serving: boolean;
  intact: boolean;
  /** The API server's, but ending with the first of those that kubeadm issued. Unset where any is missing. */
  certificate?: Leaf;
  /** Quorate's certificate for etcd, and the one that the file names instead. */
  issued?: Leaf;
  supplied?: Leaf;
}

export interface AbsentNode {
  name: string;
  host: string;
  declared?: NodeSpec;
  listing?: NodeListing;
  code: string;
  message: string;
  hint: string;
}

export interface Api {
  nodes: NodeObject[];
  published: Published;
  /** How many of CoreDNS's pods are available. */
  dnsPods: number;
}

/** A node as the API has it. */
export interface NodeObject {
  name: string;
  version: string;
  address: string;
  podRange?: string;
  /** Whether its kubelet reports, ready or not. */
  answers: boolean;
  ready: boolean;
  /** Why it is not ready. */
  complaint?: string;
  cordoned: boolean;
  /** Whether it is Quorate that cordoned it. */
  drained: boolean;
  marks: Marks;
  /** The marks that Quorate gave it: those are the only ones that it takes away. */
  own: Marks;
}

export interface Marks {
  labels: Record<string, string>;
  taints: string[];
}

export type Addon = keyof KubeFacts['addons'];
