import type { Leaf } from '../../model/certificate.js';
import type { Facts } from '../../model/facts.js';
import type { Api, KubeFacts, KubeNode, NodeObject } from '../../model/kubernetes/facts.js';
import { nodeAt, recordOf } from '../../model/kubernetes/queries.js';
import type { ControlSettings, Published } from '../../model/kubernetes/settings.js';
import { DAY } from '../../util/time.js';
import type { OnSite } from './place.js';
import type { KubeStep } from './step.js';

export function predictKubernetes(facts: Facts, step: KubeStep): Facts {
  return { ...facts, kubernetes: facts.kubernetes && after(facts.kubernetes, step, facts.now) };
}

function after(kube: KubeFacts, step: KubeStep, now: number): KubeFacts {
  switch (step.action) {
    case 'store-kubernetes-ca': {
      const { [step.machine]: _, ...others } = kube.copies;
      const copies = step.keys ? { ...others, [step.machine]: step.keys } : others;
      return { ...kube, keys: step.keys ?? kube.keys, copies, occupied: false };
    }
    case 'configure-node': {
      const { settings } = step;
      const set = withNode(kube, step, (node) => ({
        record: { ...recordOf(node), node: settings },
        versions: { ...node.versions, kubelet: settings.version },
        intact: true,
        running: node.running || step.restart,
      }));
      if (!step.restart) return set;
      return withObject(set, step.member, (old) => ({
        ...(old ?? objectFor(nodeAt(set, step))),
        address: settings.address,
      }));
    }
    case 'etcd-certificate':
      return withNode(kube, step, ({ control }) => ({
        control: control && { ...control, issued: freshLeaf(now, step.issuer) },
      }));
    case 'init-node':
    case 'join-node': {
      const joined = withNode(kube, step, (node) => ({
        record: { ...recordOf(node), joined: true },
        running: true,
        bridge: undefined,
      }));
      const running = step.control ? serving(joined, step, step.control, freshLeaf(now)) : joined;
      const founded = step.action === 'init-node' && {
        cluster: step.control.cluster,
        proxy: kube.api?.published.proxy ?? step.proxy,
      };
      const found = founded ? withApi(running, founded) : running;
      return withObject(found, step.member, () => objectFor(nodeAt(found, step), false));
    }
    case 'configure-control-plane':
      return serving(kube, step, step.control, step.renew ? freshLeaf(now) : undefined);
    case 'upgrade-control-plane': {
      const control = nodeAt(kube, step).record?.control;
      return control ? serving(kube, step, { ...control, version: step.version }, freshLeaf(now)) : kube;
    }
    case 'revive-control-plane': {
      const control = nodeAt(kube, step).record?.control;
      return control ? serving(kube, step, control) : kube;
    }
    case 'route-pods':
      return withNode(kube, step, () => ({ bridge: step.bridge }));
    case 'reset-node': {
      const reset = withNode(kube, step, ({ declared, name }) => ({
        name: declared?.name ?? name,
        record: undefined,
        used: false,
        running: false,
        bridge: undefined,
        control: declared?.role === 'control-plane' ? { serving: false, intact: false } : undefined,
      }));
      return reset.nodes.some(({ control }) => control?.serving) ? reset : { ...reset, api: undefined };
    }
    case 'drain-node':
      return withObject(
        kube,
        step.member,
        (old) => old && { ...old, cordoned: true, drained: old.drained || !old.cordoned },
      );
    case 'uncordon-node':
      return withObject(kube, step.member, (old) => old && { ...old, cordoned: false, drained: false });
    case 'delete-node':
      return withObject(kube, step.member, () => undefined);
    case 'label-node':
      return withObject(kube, step.member, (old) => old && { ...old, marks: step.marks, own: step.marks });
    case 'publish-settings':
      return withApi(kube, { cluster: step.cluster });
    case 'configure-kube-proxy':
      return withApi(kube, { proxy: step.proxy });
    case 'apply-manifests':
      return withApi(kube, { [step.addon]: step.digest });
    case 'release-network':
      return withApi(kube, { network: undefined });
    case 'wait-nodes':
      return kube;
  }
}

function serving(kube: KubeFacts, step: OnSite, control: ControlSettings, certificate?: Leaf): KubeFacts {
  const up = withNode(kube, step, (node) => ({
    record: { ...recordOf(node), control, upgrading: undefined },
    control: { ...node.control, serving: true, intact: true, certificate: certificate ?? node.control?.certificate },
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
    published: { cluster },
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

function objectFor({ name, address, record, bridge, declared }: KubeNode, marked = true): NodeObject {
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

function freshLeaf(now: number, issuer = ''): Leaf {
  const fit = { serverAuth: true, clientAuth: true, keyMatches: true };
  return { id: 'new', commonName: '', names: [], notBefore: now, notAfter: now + 365 * DAY, anchors: [issuer], ...fit };
}

function withNode(kube: KubeFacts, { machine }: OnSite, change: (node: KubeNode) => Partial<KubeNode>): KubeFacts {
  return { ...kube, nodes: kube.nodes.map((node) => (node.site.id === machine ? { ...node, ...change(node) } : node)) };
}

function withObject(kube: KubeFacts, name: string, change: (old?: NodeObject) => NodeObject | undefined): KubeFacts {
  if (!kube.api) return kube;
  const changed = change(kube.api.nodes.find((object) => object.name === name));
  const nodes = [...kube.api.nodes.filter((object) => object.name !== name), ...(changed ? [changed] : [])];
  return { ...kube, api: { ...kube.api, nodes } };
}

function withApi(kube: KubeFacts, change: Published): KubeFacts {
  return { ...kube, api: kube.api && { ...kube.api, published: { ...kube.api.published, ...change } } };
}
