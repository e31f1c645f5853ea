import type { Leaf } from '../../model/certificate.js';
import type { Facts } from '../../model/facts.js';
import { holdsPlainSecrets } from '../../model/kubernetes/encryption.js';
import type { Api, KubeFacts, KubeNode, NodeObject } from '../../model/kubernetes/facts.js';
import { recordOf } from '../../model/kubernetes/queries.js';
import type { ControlSettings, Published } from '../../model/kubernetes/settings.js';
import { toYaml } from '../../render/kubernetes/kubeadm-config.js';
import { DAY } from '../../util/time.js';
import { unifiedDiff } from '../diff.js';
import type { OnSite } from './place.js';

export function kubeOf({ kubernetes }: Facts): KubeFacts {
  if (!kubernetes) throw new Error('a step of Kubernetes needs its facts');
  return kubernetes;
}

/** A kind's prediction, from one that concerns Kubernetes' facts alone. */
export function inKubernetes<S>(
  predict: (step: S, kube: KubeFacts, now: number) => KubeFacts,
): (step: S, facts: Facts) => Facts {
  return (step, facts) => ({ ...facts, kubernetes: facts.kubernetes && predict(step, facts.kubernetes, facts.now) });
}

export function yamlDiff(title: string, before: object | undefined, after: object): string | undefined {
  return (before && unifiedDiff(title, toYaml(before), toYaml(after))) || undefined;
}

export function serving(kube: KubeFacts, step: OnSite, control: ControlSettings, certificate?: Leaf): KubeFacts {
  const up = withNode(kube, step, (node) => ({
    record: { ...recordOf(node), control, upgrading: undefined },
    control: {
      ...node.control,
      serving: true,
      ailing: [],
      intact: true,
      certificate: certificate ?? node.control?.certificate,
    },
  }));
  return { ...up, api: up.api ?? guessApi(up, kube) };
}

/** What an API that does not answer yet will say. It errs towards more steps, which the run may find needless. */
function guessApi(kube: KubeFacts, before: KubeFacts): Api {
  const joined = kube.nodes.filter(({ record }) => record?.joined);
  const unheard = [...kube.nodes.filter(({ record }) => !record), ...kube.absent].filter(({ listing }) => listing);
  const cluster = before.nodes.find(({ record }) => record?.control)?.record?.control?.cluster;
  return {
    nodes: [...joined.map((node) => objectFor(node)), ...unheard.map(({ name }) => ({ ...BLANK, name }))],
    published: { cluster, secrets: holdsPlainSecrets(kube) ? undefined : 'encrypted' },
    dnsPods: 0,
  };
}

const NO_MARKS = { labels: {}, taints: [] };
const BLANK = {
  version: '',
  address: '',
  answers: false,
  ready: false,
  cordoned: false,
  drained: false,
  marks: NO_MARKS,
  own: NO_MARKS,
};

export function objectFor({ name, address, record, bridge, declared }: KubeNode, marked = true): NodeObject {
  const marks = marked && declared ? { labels: declared.labels, taints: declared.taints } : NO_MARKS;
  const podRange = bridge?.own ?? `(the range of ${name})`;
  return {
    ...BLANK,
    name,
    address,
    version: record?.node?.version ?? '',
    podRange,
    answers: true,
    ready: true,
    marks,
    own: marks,
  };
}

export function freshLeaf(now: number, issuer = ''): Leaf {
  const fit = { serverAuth: true, clientAuth: true, keyMatches: true };
  return { id: 'new', commonName: '', names: [], notBefore: now, notAfter: now + 365 * DAY, anchors: [issuer], ...fit };
}

export function withNode(
  kube: KubeFacts,
  { machine }: OnSite,
  change: (node: KubeNode) => Partial<KubeNode>,
): KubeFacts {
  return { ...kube, nodes: kube.nodes.map((node) => (node.site.id === machine ? { ...node, ...change(node) } : node)) };
}

export function withObject(
  kube: KubeFacts,
  name: string,
  change: (old?: NodeObject) => NodeObject | undefined,
): KubeFacts {
  if (!kube.api) return kube;
  const changed = change(kube.api.nodes.find((object) => object.name === name));
  const nodes = [...kube.api.nodes.filter((object) => object.name !== name), ...(changed ? [changed] : [])];
  return { ...kube, api: { ...kube.api, nodes } };
}

export function withApi(kube: KubeFacts, change: Published): KubeFacts {
  return { ...kube, api: kube.api && { ...kube.api, published: { ...kube.api.published, ...change } } };
}
