import { ISSUER } from '../../spec/kubernetes/flags.js';
import type {
  Component,
  Flags,
  JsonObject,
  NodeSource,
  Registry,
  Repeat,
  VirtualAddress,
} from '../../spec/kubernetes/types.js';
import type { KeyPairPaths } from '../../spec/types.js';
import type { ObjectRef } from './manifests.js';

/** All that Kubernetes takes from etcd. */
export interface EtcdLink {
  endpoints: string[];
  /** `trust` holds the IDs of CAs. */
  tls?: { trust: string[]; pair: KeyPairPaths };
}

/** What all control planes share, and what kubeadm keeps in the cluster for later joins and upgrades. */
export interface ClusterSettings {
  name: string;
  endpoint: string;
  registry: string;
  pods: string;
  services: string;
  dns: { domain: string; tag?: string };
  sans: string[];
  args: Record<Component, Flags>;
  repeats?: Repeat[];
  mounts: string[];
  /** The digests of the shipped files, by path. */
  files?: Record<string, string>;
  /** How far Quorate's own encryption of Secrets has come: every server has to read them before one writes them. */
  encryption?: 'readable' | 'written';
  etcd: EtcdLink;
}

/** What one control plane's static pods are made from. */
export interface ControlSettings {
  cluster: ClusterSettings;
  version: string;
  address: string;
  port: number;
}

/** What one node's kubelet and container runtime are set up from. */
export interface NodeSettings {
  name: string;
  version: string;
  address: string;
  endpoint: string;
  registry: Registry;
  source: NodeSource;
  /** Where kubelet, kubeadm and kubectl are. */
  dir: string;
  kubelet: JsonObject;
  args: Flags;
}

export interface ProxySettings {
  endpoint: string;
  registry: string;
  config: JsonObject;
  /** kube-proxy ends on a node where it tries to resize the conntrack table and may not. */
  fixedConntrack?: true;
}

/** One node's part of the bridge network. */
export interface Bridge {
  pods: string;
  own: string;
  /** Sorted, each as `RANGE via ADDRESS`. */
  routes: string[];
}

/** What one control plane's keepalived is set up from. */
export interface Keeper {
  /** Where kubectl is. */
  dir: string;
  addresses: (VirtualAddress & { link: string })[];
}

/** The last settings that worked. The mark goes on before a change, so that taking the edit back is a change too. */
type Unfinished<Settings> = Settings & { unfinished?: true };

/** What the cluster itself remembers having been given, in a ConfigMap. It is therefore in every snapshot. */
export interface Published {
  cluster?: Unfinished<ClusterSettings>;
  proxy?: Unfinished<ProxySettings>;
  /** The type of the pod network that was applied, a space, and a digest of its manifest. */
  network?: string;
  /** The objects that have come from the manifests. */
  objects?: ObjectRef[];
  /** Whether all Secrets have been written again, and whether etcd has since dropped their older copies. */
  secrets?: 'rewritten' | 'encrypted';
}

export const PROGRAMS: Record<Component, string> = {
  apiServer: 'kube-apiserver',
  controllerManager: 'kube-controller-manager',
  scheduler: 'kube-scheduler',
};

export function hostOf(endpoint: string): string {
  return endpoint.replace(/:\d+$/, '');
}

export const TOOLS = ['kubelet', 'kubeadm', 'kubectl'] as const;

export const defaultIssuer = (domain: string): string => `https://kubernetes.default.svc.${domain}`;

/** The first signs service account tokens, and those of all are accepted. */
export function issuersOf({ args, repeats = [], dns }: Pick<ClusterSettings, 'args' | 'repeats' | 'dns'>): string[] {
  const others = repeats.filter(({ flag }) => flag === ISSUER).map(({ value }) => value);
  return [args.apiServer[ISSUER] ?? defaultIssuer(dns.domain), ...others];
}
