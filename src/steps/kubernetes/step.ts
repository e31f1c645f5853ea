import type { Addon, Keys, Marks } from '../../model/kubernetes/facts.js';
import type {
  Bridge,
  ClusterSettings,
  ControlSettings,
  NodeSettings,
  ProxySettings,
} from '../../model/kubernetes/settings.js';
import type { OnMachine, Placed } from '../place.js';
import type { Step } from '../step.js';
import type { InApi, OnSite } from './place.js';

export type KubeStep =
  /** Without keys, deletes the copy. `adopts` is for an etcd that holds objects from under another CA. */
  | (OnMachine & { action: 'store-kubernetes-ca'; keys?: Keys; adopts?: boolean })
  /** Packages, kernel, containerd and the kubelet's files. A node that has joined is left running with them. */
  | (OnSite & { action: 'configure-node'; settings: NodeSettings; restart: boolean })
  | (OnSite & { action: 'etcd-certificate'; issuer: string })
  | (OnSite & { action: 'init-node'; control: ControlSettings; proxy: ProxySettings })
  | (OnSite & { action: 'join-node'; endpoint: string; control?: ControlSettings })
  /** `renew` replaces all of its certificates, which takes a restart. */
  | (OnSite & { action: 'configure-control-plane'; control: ControlSettings; renew: boolean })
  | (OnSite & { action: 'upgrade-control-plane'; version: string; first: boolean })
  | (OnSite & { action: 'revive-control-plane' })
  | (OnSite & { action: 'route-pods'; bridge: Bridge })
  | (OnSite & { action: 'reset-node'; destroying?: boolean })
  | (InApi & { action: 'drain-node'; leaving: boolean })
  | (InApi & { action: 'uncordon-node' | 'delete-node' })
  | (InApi & { action: 'label-node'; marks: Marks })
  | (Placed & { action: 'publish-settings'; cluster: ClusterSettings })
  | (Placed & { action: 'configure-kube-proxy'; proxy: ProxySettings })
  | (Placed & { action: 'apply-manifests'; addon: Addon; digest: string })
  /** Leaves flannel's or Calico's objects to the operator. */
  | (Placed & { action: 'release-network' })
  | (Placed & { action: 'wait-nodes'; names: string[]; until: 'registered' | 'ready' });

const ACTIONS: Record<KubeStep['action'], true> = {
  'store-kubernetes-ca': true,
  'configure-node': true,
  'etcd-certificate': true,
  'init-node': true,
  'join-node': true,
  'configure-control-plane': true,
  'upgrade-control-plane': true,
  'revive-control-plane': true,
  'route-pods': true,
  'reset-node': true,
  'drain-node': true,
  'uncordon-node': true,
  'delete-node': true,
  'label-node': true,
  'publish-settings': true,
  'configure-kube-proxy': true,
  'apply-manifests': true,
  'release-network': true,
  'wait-nodes': true,
};

export function isKubeStep(step: Step): step is KubeStep {
  return Object.hasOwn(ACTIONS, step.action);
}
