import { listed } from '../../data.js';
import type { Facts } from '../../observe/facts.js';
import type { Verdict } from '../../plan/quorum.js';
import { COMPONENTS, type Component } from '../../spec/kubernetes/types.js';
import type { KubeFacts } from '../facts.js';
import type { KubeStep } from './step.js';
import { absentControlPlanes, isLeaver, nodeAt } from './view.js';
import { changedComponents } from './wanted.js';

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

/** What the quorum rule is to etcd: an API server that serves is disturbed only while another one does. */
export function judgeApi(step: KubeStep, { kubernetes: kube }: Facts): Verdict {
  if (!kube || !('machine' in step) || !disturbedBy(step, kube).includes('apiServer')) return { kind: 'safe' };
  const node = nodeAt(kube, step);
  const others = kube.nodes.filter((other) => other !== node && other.record?.joined && other.control);
  if (!node.control?.serving || others.some(({ control }) => control?.serving)) return { kind: 'safe' };
  const ailing = [...others.filter((other) => !isLeaver(other)), ...absentControlPlanes(kube)].map(({ name }) => name);
  if (ailing.length === 0 && step.action !== 'reset-node') return { kind: 'pause' };
  const cause = ailing.length > 0 ? ` (not serving: ${listed(ailing)})` : '';
  return { kind: 'outage', reason: `it would leave no API server serving${cause}` };
}
