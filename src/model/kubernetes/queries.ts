import { compareVersions } from '../../catalog/version.js';
import type { Component, NodeSpec } from '../../spec/kubernetes/types.js';
import type { AbsentNode, KubeFacts, KubeNode, NodeObject } from './facts.js';
import type { NodeRecord } from './record.js';
import type { ControlSettings, NodeSettings } from './settings.js';

export type WantedNode = KubeNode & { declared: NodeSpec };
export type JoinedNode = WantedNode & { record: NodeRecord & { node: NodeSettings } };
export type ControlNode = JoinedNode & { record: { control: ControlSettings } };

/** kubeadm cannot rename a node or change its role, so such a node leaves and joins again. */
export function isLeaver({ record, declared }: KubeNode): boolean {
  return record !== undefined && (record.name !== declared?.name || record.role !== declared.role);
}

export function wantedNodes({ nodes }: KubeFacts): WantedNode[] {
  return nodes.filter((node): node is WantedNode => node.declared !== undefined && !isLeaver(node));
}

export function joinedNodes(kube: KubeFacts): JoinedNode[] {
  return wantedNodes(kube).filter((node): node is JoinedNode => node.record?.joined === true);
}

export function controlNodes(kube: KubeFacts): ControlNode[] {
  return joinedNodes(kube).filter((node): node is ControlNode => node.record.control !== undefined);
}

/** The settings of every control plane that may be serving, those that leave included. */
export function runningControls({ nodes }: KubeFacts): ControlSettings[] {
  return nodes.flatMap(({ record }) => (record?.joined && record.control) || []);
}

export function absentControlPlanes({ absent }: KubeFacts): AbsentNode[] {
  return absent.filter(({ declared }) => declared?.role === 'control-plane');
}

/** Nodes that have left the file and whose hosts are dead or wiped, but which the API still has. */
export function goneNodes(kube: KubeFacts): (KubeNode | AbsentNode)[] {
  const succeeded = (name: string): boolean => joinedNodes(kube).some((node) => node.name === name);
  return [...kube.nodes.filter(({ record }) => !record), ...kube.absent].filter(
    ({ name, listing }) => listing && objectOf(kube, name) && !succeeded(name),
  );
}

/** The nodes to be whose name is free. */
export function joiners(kube: KubeFacts): WantedNode[] {
  const taken = [...kube.nodes.filter(isLeaver), ...goneNodes(kube)].map(({ name }) => name);
  return wantedNodes(kube).filter(({ record, name }) => !record?.joined && !taken.includes(name));
}

export function objectOf({ api }: KubeFacts, name: string): NodeObject | undefined {
  return api?.nodes.find((object) => object.name === name);
}

export function nodeAt({ nodes }: KubeFacts, { machine }: { machine: string }): KubeNode {
  const node = nodes.find(({ site }) => site.id === machine);
  if (!node) throw new Error(`the facts have no node on "${machine}"`);
  return node;
}

/** The versions that control planes run, oldest first. */
export function controlVersions(kube: KubeFacts): string[] {
  return runningControls(kube)
    .map(({ version }) => version)
    .sort(compareVersions);
}

/** Its manifests may be of either version, so only finishing the upgrade can tell. */
export function isHalfUpgraded({ record, control }: KubeNode): boolean {
  return record?.upgrading !== undefined && !control?.intact;
}

/** The parts of its control plane that are not healthy. */
export function downOn({ control }: KubeNode): Component[] {
  return control ? [...(control.serving ? [] : (['apiServer'] as const)), ...control.ailing] : [];
}

export function holds({ control }: KubeNode, address: string): boolean {
  return control?.links?.some((link) => link.address === address) ?? false;
}

/** The last one that was seen to work, whatever the file says by now. */
export function endpointInUse(kube: KubeFacts): string | undefined {
  return (kube.api?.published.cluster ?? runningControls(kube)[0]?.cluster)?.endpoint;
}

/** Nothing is pointed at an endpoint before a control plane serves it. */
export function isPublished({ api }: KubeFacts, endpoint: string): boolean {
  return api?.published.cluster?.endpoint === endpoint;
}

export function recordOf({ record, declared, name }: KubeNode): NodeRecord {
  return record ?? { name, role: declared?.role ?? 'worker', packages: [] };
}
