import { minorOf } from '../../catalog/version.js';
import type { Facts } from '../../model/facts.js';
import type { KubeFacts, Marks } from '../../model/kubernetes/facts.js';
import { nodeAt, objectOf } from '../../model/kubernetes/queries.js';
import { type ControlSettings, PROGRAMS } from '../../model/kubernetes/settings.js';
import type { PlannedStep } from '../../model/planned.js';
import { NEW_CA } from '../../model/settings.js';
import { changedComponents, toYaml } from '../../render/kubernetes/kubeadm-config.js';
import { COMPONENTS, type Component } from '../../spec/kubernetes/types.js';
import { counted, listed, same } from '../../util/data.js';
import { unifiedDiff } from '../diff.js';
import type { StepOf } from '../step.js';
import type { KubeStep } from './step.js';

export function describeKubernetes(step: KubeStep, { kubernetes: kube }: Facts): PlannedStep {
  if (!kube) throw new Error(`${step.action} needs the facts of Kubernetes`);
  const { host, member, action } = step;
  const adopts = action === 'store-kubernetes-ca' && step.adopts;
  const leaves =
    action === 'delete-node' || (action === 'reset-node' && nodeAt(kube, step).record?.joined && !step.destroying);
  return {
    host,
    member,
    action,
    summary: summaryOf(step, kube),
    disruptive: isDisruptive(step, kube),
    irreversible: isIrreversible(step, kube),
    requires: adopts ? 'adopt' : leaves ? 'remove' : undefined,
    fingerprint: action === 'apply-manifests' ? step.digest : undefined,
    get diff(): string | undefined {
      const [title, before, after] = changeIn(step, kube) ?? [];
      return (title && before && after && unifiedDiff(title, toYaml(before), toYaml(after))) || undefined;
    },
  };
}

function summaryOf(step: KubeStep, kube: KubeFacts): string {
  const { member } = step;
  switch (step.action) {
    case 'store-kubernetes-ca':
      if (!step.keys) return "delete the host's copy of Kubernetes' CA";
      if (kube.copies[step.machine]?.id === step.keys.id) return "record Kubernetes' version and ranges";
      if (step.adopts) return 'store a new CA for the Kubernetes objects that etcd already holds';
      return step.keys.id === NEW_CA ? 'store a new CA for Kubernetes' : "store Kubernetes' CA";
    case 'configure-node':
      return nodeSummary(step, kube);
    case 'etcd-certificate':
      return `issue the certificate that the API server on ${member} shows to etcd`;
    case 'init-node':
      return `start Kubernetes ${step.control.version} on ${member}, at ${step.control.cluster.endpoint}`;
    case 'join-node':
      return `join ${member} as a ${step.control ? 'control plane' : 'worker'}`;
    case 'configure-control-plane':
      return controlSummary(step, kube);
    case 'upgrade-control-plane':
      return `move the control plane on ${member} to ${step.version} (was ${nodeAt(kube, step).record?.control?.version})`;
    case 'revive-control-plane':
      return `start the API server on ${member}`;
    case 'route-pods':
      return `${nodeAt(kube, step).bridge ? 'update' : 'set up'} the pod network of ${member}`;
    case 'reset-node':
      return `reset ${member}, and remove its kubelet`;
    case 'drain-node':
      return `drain ${member}`;
    case 'uncordon-node':
      return `let pods run on ${member} again`;
    case 'delete-node':
      return `delete the node ${member}`;
    case 'label-node':
      return `set the labels and taints of ${member}`;
    case 'publish-settings':
      return "record the control plane's settings for joins and upgrades";
    case 'configure-kube-proxy':
      return 'restart kube-proxy with new settings, one node at a time';
    case 'apply-manifests':
      return step.addon === 'network' ? `apply the manifest of ${step.digest.split(' ')[0]}` : 'apply the manifests';
    case 'release-network':
      return `stop looking after ${kube.api?.published.network?.split(' ')[0]}, leaving its objects in place`;
    case 'wait-nodes':
      return `wait until ${step.names.length === 1 ? `${step.names} is` : `${counted(step.names.length, 'node')} are`} ${step.until}`;
  }
}

function nodeSummary({ member, settings, restart, machine }: StepOf<'configure-node'>, kube: KubeFacts): string {
  const { record, running } = nodeAt(kube, { machine });
  if (!record?.joined) {
    const programs = settings.source.type === 'package' ? 'from packages' : `in ${settings.dir}`;
    return `set up ${member} with Kubernetes ${settings.version} ${programs}`;
  }
  const before = record.node?.version;
  if (before !== settings.version) return `move the kubelet on ${member} to ${settings.version} (was ${before})`;
  if (!restart) return `update the container runtime and packages of ${member}`;
  if (!running) return `start the kubelet on ${member}`;
  return `restart the kubelet on ${member}${same(record.node, settings) ? ', mending what has changed' : ' with new settings'}`;
}

function controlSummary(step: StepOf<'configure-control-plane'>, kube: KubeFacts): string {
  const { member, control, renew } = step;
  const before = nodeAt(kube, step).record?.control;
  const restarted = disturbedBy(step, kube).map((component) => PROGRAMS[component]);
  if (renew) return `restart the control plane on ${member} with new certificates`;
  if (restarted.length === 0) return `update the control plane on ${member}, without a restart`;
  if (same(before, control)) return `restart the control plane on ${member}, undoing changes made by hand`;
  const following = before && same({ ...before, cluster: { ...before.cluster, etcd: control.cluster.etcd } }, control);
  return `restart ${restarted.length === 3 ? 'the control plane' : listed(restarted)} on ${member} ${following ? 'to follow etcd' : 'with new settings'}`;
}

function isDisruptive(step: KubeStep, kube: KubeFacts): boolean {
  if (step.action === 'drain-node') return true;
  if (step.action === 'reset-node') return nodeAt(kube, step).record?.joined === true;
  if (step.action === 'configure-node') return step.restart && nodeAt(kube, step).running;
  return disturbedBy(step, kube).length > 0;
}

function isIrreversible(step: KubeStep, kube: KubeFacts): boolean {
  if (step.action === 'upgrade-control-plane')
    return step.first && minorOf(step.version) > minorOf(nodeAt(kube, step).record?.control?.version ?? step.version);
  if (step.action === 'store-kubernetes-ca') return !step.keys && same(Object.keys(kube.copies), [step.machine]);
  return step.action === 'delete-node' || (step.action === 'reset-node' && nodeAt(kube, step).record?.joined === true);
}

function changeIn(step: KubeStep, kube: KubeFacts): [title: string, before?: object, after?: object] | undefined {
  const flat = ({ cluster, ...own }: ControlSettings): object => ({ ...own, ...cluster });
  const lines = ({ labels, taints }: Marks): object => [
    ...Object.entries(labels).map((pair) => pair.join('=')),
    ...taints,
  ];
  switch (step.action) {
    case 'configure-node': {
      const { record } = nodeAt(kube, step);
      return record?.joined ? ['node', record.node, step.settings] : undefined;
    }
    case 'configure-control-plane': {
      const before = nodeAt(kube, step).record?.control;
      return ['control plane', before && flat(before), flat(step.control)];
    }
    case 'configure-kube-proxy':
      return ['kube-proxy', kube.api?.published.proxy, step.proxy];
    case 'label-node': {
      const own = objectOf(kube, step.member)?.own;
      return ['labels and taints', own && lines(own), lines(step.marks)];
    }
    default:
      return undefined;
  }
}

/** The components of a control plane that a step takes down, if only for a moment. */
export function disturbedBy(step: KubeStep, kube: KubeFacts): readonly Component[] {
  if (step.action === 'upgrade-control-plane') return COMPONENTS;
  if (step.action === 'reset-node') return nodeAt(kube, step).record?.control ? COMPONENTS : [];
  if (step.action !== 'configure-control-plane') return [];
  const { record, control } = nodeAt(kube, step);
  return step.renew || !control?.intact || !record?.control
    ? COMPONENTS
    : changedComponents(record.control, step.control);
}
