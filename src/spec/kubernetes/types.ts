import type { HostSpec, KeyPairPaths, SecretSource } from '../types.js';

export type Json = string | number | boolean | null | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

export const COMPONENTS = ['apiServer', 'controllerManager', 'scheduler'] as const;

export type Component = (typeof COMPONENTS)[number];

/** Flags by name, without dashes in front. */
export type Flags = Record<string, string>;

/** A further value of a flag that is given more than once. The first is among the `Flags`. */
export interface Repeat {
  component: Component;
  flag: string;
  value: string;
}

/** An address that the control planes pass among themselves with VRRP. */
export interface VirtualAddress {
  address: string;
  routerId: number;
}

export type NodeRole = 'control-plane' | 'worker';

export interface KubernetesSpec {
  /** `1.34.3`, without a `v`. */
  version: string;
  /** `host:port`. Unset: the sole control plane's address. */
  endpoint?: string;
  /** Set where Quorate provides the endpoint. */
  virtual?: VirtualAddress;
  /** What each API server listens on. */
  port: number;
  registry: Registry;
  /** Control planes first. A host that is both is listed once, as a control plane. */
  nodes: NodeSpec[];
  network: NetworkSpec;
  dns: { domain: string; tag?: string };
  sans: string[];
  args: Record<Component, Flags>;
  repeats: Repeat[];
  /** Folders on the control planes' hosts. */
  mounts: string[];
  /** By their path on the control planes' hosts. */
  files: Record<string, SecretSource>;
  kubeProxy: JsonObject;
  /** Absolute paths of files and folders on the operator's machine. */
  manifests: string[];
  prune: boolean;
  /** On the control planes' hosts. */
  etcdClient?: KeyPairPaths;
  ignorePreflightErrors: string[];
}

export interface Registry {
  /** What image names start with. */
  name: string;
  plainHttp: boolean;
}

export interface NodeSpec {
  name: string;
  role: NodeRole;
  host: HostSpec;
  /** An IPv4 address. Unset: the host is asked. */
  address?: string;
  source: NodeSource;
  labels: Record<string, string>;
  /** Each as kubectl spells it: `key=value:Effect`. */
  taints: string[];
  kubelet: JsonObject;
  kubeletArgs: Flags;
}

export type NodeSource = PackageSource | { type: 'path'; dir?: string };

export interface PackageSource {
  type: 'package';
  names: { kubelet: string; kubeadm: string; kubectl: string; others?: string[] };
  /** False: only what the host has. Unset: upstream's. In both URLs, `{series}` stands for the likes of `1.34`. */
  repository?: false | { url: string; key?: string };
}

export type NetworkSpec = { pods: string; services: string } & (
  | { type: 'bridge' | 'none' }
  /** `manifest` is an http(s) URL, or an absolute path on the operator's machine. */
  | { type: 'flannel' | 'calico'; manifest: string; sha256?: string }
);
