import type { KubeNode } from '../../model/kubernetes/facts.js';
import { controlNodes, runningControls, wantedNodes } from '../../model/kubernetes/queries.js';
import { hostOf, type Keeper } from '../../model/kubernetes/settings.js';
import { isWithin } from '../../spec/kubernetes/range.js';
import type { VirtualAddress } from '../../spec/kubernetes/types.js';
import { onSite } from '../../steps/kubernetes/place.js';
import type { Step } from '../../steps/step.js';
import { firstFew, same, uniqueBy } from '../../util/data.js';
import { refusal } from '../../util/errors.js';
import { type Change, changeOf } from '../goal.js';
import type { KubeContext } from './context.js';

/** The file's virtual address, and any earlier one that something still calls. */
function addressesToKeep({ spec, kube }: KubeContext): VirtualAddress[] {
  const called = [
    ...kube.nodes.flatMap(({ record }) =>
      record?.joined ? [record.node?.endpoint, record.control?.cluster.endpoint] : [],
    ),
    kube.api?.published.proxy?.endpoint,
  ].map((endpoint) => hostOf(endpoint ?? ''));
  const unsure = !kube.api || kube.absent.some(({ declared }) => declared);
  const earlier = kube.nodes
    .flatMap(({ record }) => record?.keeper?.addresses ?? [])
    .filter(({ address }) => called.includes(address) || (unsure && runningControls(kube).length > 0));
  return uniqueBy([...(spec.virtual ? [spec.virtual] : []), ...earlier], ({ address }) => address);
}

function linkTo({ control }: KubeNode, address: string): string | undefined {
  return control?.links?.find((own) => own.address !== address && isWithin(address, own.address, own.prefix))?.link;
}

function keeperOf(node: KubeNode, wanted: VirtualAddress[]): Keeper | undefined {
  const addresses = wanted.flatMap(({ address, routerId }) => {
    const link = linkTo(node, address);
    return link ? [{ address, routerId, link }] : [];
  });
  return addresses.length > 0 ? { dir: node.dir, addresses } : undefined;
}

/** For the control planes that have joined, or else for those that are set up to: kubeadm needs the endpoint to start. */
export function keepEndpoint(context: KubeContext): Change[] {
  const { kube } = context;
  const [founder] = wantedNodes(kube).filter(({ declared, intact }) => declared.role === 'control-plane' && intact);
  const addresses = addressesToKeep(context);
  const nodes = controlNodes(kube).length > 0 || !founder ? controlNodes(kube) : [founder];
  return changeOf(
    nodes.flatMap((node): Step[] => {
      const keeper = keeperOf(node, addresses);
      const done = same(node.record?.keeper, keeper) && (!keeper || node.control?.keeping);
      return done ? [] : [{ ...onSite(node), action: 'keep-endpoint', keeper }];
    }),
  );
}

export function checkEndpoint(context: KubeContext): void {
  if (context.spec.virtual) checkVirtual(context, context.spec.virtual);
  else checkGiven(context);
}

function checkVirtual(context: KubeContext, { address, routerId }: VirtualAddress): void {
  const { kube } = context;
  if (kube.virtualTaken) {
    const hint =
      'Choose an address that nothing uses. To take over from a keepalived of your own, move to a new address.';
    throw refusal('endpoint', `another machine already answers at the virtual address ${address}`, hint);
  }
  for (const node of wantedNodes(kube).filter(({ declared }) => declared.role === 'control-plane')) {
    if (!linkTo(node, address)) {
      const hint = 'Choose a free address in a subnet that all control planes are on, or use a load balancer.';
      throw refusal('endpoint', `the virtual address ${address} is in no subnet of ${node.name}`, hint);
    }
    if (node.declared.source.type === 'path' && !node.control?.hasKeepalived)
      throw refusal('unfit', `${node.site.host.name} lacks keepalived`, 'Install it, or set `source: package`.');
  }
  const rival = addressesToKeep(context).find((other) => other.address !== address && other.routerId === routerId);
  if (rival)
    throw refusal(
      'endpoint',
      `${rival.address} has the router ID ${routerId} until the nodes have moved`,
      'Set endpoint.routerId to another.',
    );
}

function checkGiven({ spec, kube }: KubeContext): void {
  const { endpoint, port } = spec;
  if (!endpoint) return;
  if (kube.nodes.some(({ record }) => record?.keeper?.addresses.some(({ address }) => address === hostOf(endpoint)))) {
    const hint = `Write \`endpoint: { type: virtual, address: ${hostOf(endpoint)} }\`, or move to another address.`;
    throw refusal('endpoint', `without Quorate's keepalived, nothing would hold ${hostOf(endpoint)}`, hint);
  }
  // Where the servers behind it are down, or are yet to change, the gate of each has to tell.
  const settled =
    kube.api && controlNodes(kube).some(({ record, control }) => control?.serving && record.control.port === port);
  const cut = wantedNodes(kube).filter((node) => node.endpointFault && (settled || !node.record?.joined));
  if (cut.length === 0) return;
  throw refusal(
    'endpoint',
    `the endpoint ${endpoint} does not lead to this cluster's API from ${firstFew(cut.map(({ name }) => name))}: ${cut[0]?.endpointFault}`,
    'Correct kubernetes.endpoint, or set up the load balancer or the name first.',
  );
}
