import type { Facts } from '../model/facts.js';
import type { KubeFacts, KubeNode, NodeObject } from '../model/kubernetes/facts.js';
import { controlVersions, endpointInUse, holds, objectOf } from '../model/kubernetes/queries.js';
import { hostOf, PROGRAMS } from '../model/kubernetes/settings.js';
import { kubeContextOf } from '../plan/kubernetes/context.js';
import { endpointOf } from '../plan/kubernetes/wanted.js';
import type { Spec } from '../spec/types.js';
import { firstFew, listed } from '../util/data.js';
import type { KubernetesState, NodeState } from './types.js';

/** The file's nodes in its order, then whatever else the API lists. */
export function kubernetesStateOf(spec: Spec, facts: Facts): KubernetesState | null {
  const context = kubeContextOf(spec, facts);
  if (!context) return null;
  const { kube } = context;
  const declared = context.spec.nodes.map(({ name, role, host }): NodeState => {
    const node = kube.nodes.find((candidate) => candidate.declared?.name === name);
    const object = objectOf(kube, name);
    const [state, problem] = node
      ? verdictOn(kube, node, object)
      : (['unreachable', kube.absent.find((absent) => absent.name === name)?.message] as const);
    const expiry = node?.control?.certificate?.notAfter;
    const certificateExpiry = expiry === undefined ? null : new Date(expiry).toISOString();
    return {
      ...stateOf(name, object),
      role,
      host: host.name,
      ready: state === 'ready',
      state,
      problem: problem ?? null,
      declared: true,
      certificateExpiry,
    };
  });
  const others = (kube.api?.nodes ?? []).filter(({ name }) => !declared.some((own) => own.name === name));
  const endpointProblem = endpointProblemOf(kube);
  return {
    healthy: declared.every(({ ready }) => ready) && endpointProblem === null,
    version: controlVersions(kube)[0] ?? null,
    endpoint: endpointInUse(kube) ?? endpointOf(context) ?? null,
    endpointProblem,
    endpointHolder: holdersOf(kube)[0] ?? null,
    nodes: [...declared, ...others.map((object) => stateOf(object.name, object))],
  };
}

function holdersOf(kube: KubeFacts): string[] {
  const address = hostOf(endpointInUse(kube) ?? '');
  return kube.nodes
    .filter((node) => node.record?.keeper && holds(node, address) && node.address !== address)
    .map(({ name }) => name);
}

/** While no API server serves, the endpoint has nothing to lead to. */
function endpointProblemOf(kube: KubeFacts): string | null {
  const cut = kube.nodes.filter(({ endpointFault }) => endpointFault);
  const [first] = cut;
  const holders = holdersOf(kube);
  if (holders.length > 1) return `${listed(holders)} all hold the virtual address, so VRRP does not pass between them`;
  if (!first || !kube.api) return null;
  return `the endpoint ${first.record?.node?.endpoint} does not lead to the API from ${firstFew(cut.map(({ name }) => name))}: ${first.endpointFault}`;
}

function stateOf(name: string, object: NodeObject | undefined): NodeState {
  return {
    name,
    host: null,
    role: object && 'node-role.kubernetes.io/control-plane' in object.marks.labels ? 'control-plane' : 'worker',
    version: object?.version || null,
    ready: object?.ready ?? false,
    state: object?.ready ? 'ready' : 'not ready',
    cordoned: object?.cordoned ?? false,
    declared: false,
    problem: object?.complaint ?? null,
    certificateExpiry: null,
  };
}

/** The API takes most of a minute to notice a dead kubelet, so the host's own word counts first. */
function verdictOn(
  { api }: KubeFacts,
  { record, running, control }: KubeNode,
  object?: NodeObject,
): [NodeState['state'], string?] {
  if (!record?.joined) return ['absent', 'it has not joined yet'];
  if (!running) return ['down', 'its kubelet is not running'];
  if (record.control && !control?.serving) return ['not ready', 'its API server does not serve'];
  if (record.control && control?.ailing.length)
    return [
      'not ready',
      `its ${listed(control.ailing.map((component) => PROGRAMS[component]))} ${control.ailing.length > 1 ? 'are' : 'is'} not healthy`,
    ];
  if (record.keeper && !control?.keeping) return ['not ready', 'its keepalived is not running as it was set up'];
  if (!api) return ['unknown', 'no API server answers'];
  if (!object) return ['absent', 'the API does not list it'];
  return object.ready ? ['ready'] : ['not ready', object.complaint];
}
