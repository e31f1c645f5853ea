import type { Facts } from '../model/facts.js';
import { absentControlPlanes, isLeaver, nodeAt } from '../model/kubernetes/queries.js';
import { disturbedBy } from '../steps/kubernetes/describe.js';
import type { KubeStep } from '../steps/kubernetes/step.js';
import { listed } from '../util/data.js';
import type { Verdict } from './quorum.js';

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
