import type { Addon, Marks } from '../../model/kubernetes/facts.js';
import { objectOf } from '../../model/kubernetes/queries.js';
import type { ClusterSettings, ProxySettings } from '../../model/kubernetes/settings.js';
import { counted } from '../../util/data.js';
import {
  byPlace,
  changes,
  disruptiveIf,
  FINAL,
  harmless,
  type Kinds,
  noDiff,
  none,
  ON_CLUSTER,
  ON_HOST,
  placeOf,
  removes,
  unchanged,
  waits,
} from '../kind.js';
import type { Placed } from '../place.js';
import type { InApi } from './place.js';
import { inKubernetes, kubeOf, withApi, withObject, yamlDiff } from './update.js';

/** The steps that go through Kubernetes' API. */
export type ObjectStep =
  | (InApi & { action: 'drain-node'; leaving: boolean })
  | (InApi & { action: 'uncordon-node' | 'delete-node' })
  | (InApi & { action: 'label-node'; marks: Marks })
  | (Placed & { action: 'publish-settings'; cluster: ClusterSettings })
  | (Placed & { action: 'configure-kube-proxy'; proxy: ProxySettings })
  | (Placed & { action: 'apply-manifests'; addon: Addon; digest: string })
  /** Leaves flannel's or Calico's objects to the operator. */
  | (Placed & { action: 'release-network' })
  | (Placed & { action: 'wait-nodes'; names: string[]; until: 'registered' | 'ready' });

export const OBJECT_KINDS: Kinds<ObjectStep> = {
  'drain-node': {
    impacts: none,
    risk: () => disruptiveIf(true),
    wording: ({ member }) => changes(`drain ${member}`),
    diff: noDiff,
    warnings: () => ["A drain deletes what the node's pods keep in emptyDir volumes."],
    identity: byPlace,
    predict: inKubernetes(({ member }, kube) =>
      withObject(kube, member, (old) => old && { ...old, cordoned: true, drained: old.drained || !old.cordoned }),
    ),
    handling: ON_HOST,
  },
  'uncordon-node': {
    impacts: none,
    risk: harmless,
    wording: ({ member }) => changes(`let pods run on ${member} again`),
    diff: noDiff,
    warnings: none,
    identity: byPlace,
    predict: inKubernetes(({ member }, kube) =>
      withObject(kube, member, (old) => old && { ...old, cordoned: false, drained: false }),
    ),
    handling: ON_HOST,
  },
  'delete-node': {
    impacts: none,
    risk: () => ({ ...FINAL, requires: 'remove' }),
    wording: ({ member }) => removes(`delete the node ${member}`),
    diff: noDiff,
    warnings: none,
    identity: byPlace,
    predict: inKubernetes(({ member }, kube) => withObject(kube, member, () => undefined)),
    handling: ON_HOST,
  },
  'label-node': {
    impacts: none,
    risk: harmless,
    wording: ({ member }) => changes(`set the labels and taints of ${member}`),
    diff({ member, marks }, facts) {
      const lines = ({ labels, taints }: Marks): string[] => [
        ...Object.entries(labels).map((pair) => pair.join('=')),
        ...taints,
      ];
      const own = objectOf(kubeOf(facts), member)?.own;
      return yamlDiff('labels and taints', own && lines(own), lines(marks));
    },
    warnings: none,
    identity: (step) => ({ subject: placeOf(step), content: step.marks }),
    predict: inKubernetes(({ member, marks }, kube) =>
      withObject(kube, member, (old) => old && { ...old, marks, own: marks }),
    ),
    handling: ON_HOST,
  },
  'publish-settings': {
    impacts: none,
    risk: harmless,
    wording: () => changes("record the control plane's settings for joins and upgrades"),
    diff: noDiff,
    warnings({ cluster: { endpoint } }, facts) {
      const before = kubeOf(facts).api?.published.cluster?.endpoint;
      return before && before !== endpoint ? [`Kubeconfigs must change ${before} to ${endpoint}.`] : [];
    },
    identity: (step) => ({ subject: placeOf(step), content: step.cluster }),
    predict: inKubernetes(({ cluster }, kube) => withApi(kube, { cluster })),
    handling: ON_CLUSTER,
  },
  'configure-kube-proxy': {
    impacts: none,
    risk: harmless,
    wording: () => changes('restart kube-proxy with new settings, one node at a time'),
    diff: ({ proxy }, facts) => yamlDiff('kube-proxy', kubeOf(facts).api?.published.proxy, proxy),
    warnings: none,
    identity: (step) => ({ subject: placeOf(step), content: step.proxy }),
    predict: inKubernetes(({ proxy }, kube) => withApi(kube, { proxy })),
    handling: ON_CLUSTER,
  },
  'apply-manifests': {
    impacts: none,
    risk: harmless,
    wording: ({ addon, digest }) =>
      changes(addon === 'network' ? `apply the manifest of ${digest.split(' ')[0]}` : 'apply the manifests'),
    diff: noDiff,
    warnings: none,
    identity: (step) => ({ subject: placeOf(step, step.addon), content: step.digest }),
    predict: inKubernetes(({ addon, digest }, kube) => withApi(kube, { [addon]: digest })),
    handling: ON_CLUSTER,
  },
  'release-network': {
    impacts: none,
    risk: harmless,
    wording: (_, facts) =>
      changes(
        `stop looking after ${kubeOf(facts).api?.published.network?.split(' ')[0]}, leaving its objects in place`,
      ),
    diff: noDiff,
    warnings: none,
    identity: byPlace,
    predict: inKubernetes((_, kube) => withApi(kube, { network: undefined })),
    handling: ON_CLUSTER,
  },
  'wait-nodes': {
    impacts: none,
    risk: harmless,
    wording: ({ names, until }) =>
      waits(`wait until ${names.length === 1 ? `${names} is` : `${counted(names.length, 'node')} are`} ${until}`),
    diff: noDiff,
    warnings: none,
    identity: (step) => ({ subject: placeOf(step, step.until), content: step.names }),
    predict: unchanged,
    handling: ON_CLUSTER,
  },
};
