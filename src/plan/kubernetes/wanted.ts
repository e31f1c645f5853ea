import { ETCD_CLIENT } from '../../model/kubernetes/paths.js';
import { controlVersions, type WantedNode } from '../../model/kubernetes/queries.js';
import {
  type ClusterSettings,
  type ControlSettings,
  type EtcdLink,
  hostOf,
  type NodeSettings,
  type ProxySettings,
} from '../../model/kubernetes/settings.js';
import { declaredNodes, votingNodes } from '../../model/queries.js';
import { trustOf, urlOf } from '../../model/settings.js';
import { ENCRYPTION_CONFIG } from '../../spec/kubernetes/flags.js';
import type { KubernetesSpec } from '../../spec/kubernetes/types.js';
import { union } from '../../util/data.js';
import { endpointsOf } from '../components/client-facing.js';
import { clientSigner, serverAuthorities } from '../tls/authority.js';
import { targetTlsConfig } from '../tls/config.js';
import type { KubeContext } from './context.js';
import { staged } from './stages.js';

/** Nothing while it is the address of a sole control plane that cannot be asked for it. */
export function endpointOf({ spec, kube }: KubeContext): string | undefined {
  const [sole] = spec.nodes;
  const address = sole?.address ?? kube.nodes.find(({ declared }) => declared === sole)?.address;
  return spec.endpoint ?? (address ? `${address}:${spec.port}` : undefined);
}

/** The members that stay, as most of them are reached now, and the CAs that they show or are about to. */
export function etcdLinkOf({ spec, facts, kube }: KubeContext): EtcdLink {
  const sides = endpointsOf(facts).map(({ client }) => client);
  const endpoints = sides.map(urlOf);
  if (!sides[0]?.secure) return { endpoints };
  const coming = declaredNodes(facts).map((node) => targetTlsConfig(facts, node, 'client').leaf?.anchors ?? []);
  const anchors = kube.nodes.flatMap(({ control }) => control?.supplied?.anchors ?? []);
  const accepted = votingNodes(facts).every(
    ({ settings }) => settings && trustOf(settings.client).some((id) => anchors.includes(id)),
  );
  const supplied = accepted || clientSigner(facts) === undefined ? spec.etcdClient : undefined;
  const pair = supplied ?? { cert: ETCD_CLIENT, key: ETCD_CLIENT };
  return { endpoints, tls: { trust: union(serverAuthorities(facts), ...coming), pair } };
}

/** What the file alone says. */
export function plainSettingsOf(name: string, spec: KubernetesSpec, endpoint: string, etcd: EtcdLink): ClusterSettings {
  const { registry, network, dns, sans, args, repeats, mounts } = spec;
  return {
    name,
    endpoint,
    registry: registry.name,
    pods: network.pods,
    services: network.services,
    dns,
    sans,
    args,
    repeats: repeats.length > 0 ? repeats : undefined,
    mounts,
    encryption: args.apiServer[ENCRYPTION_CONFIG] ? undefined : 'written',
    etcd,
  };
}

export function clusterSettingsOf(context: KubeContext, endpoint: string): ClusterSettings {
  const { name, spec, kube } = context;
  // A name that the endpoint had stays good until no kubelet calls it.
  const former = kube.nodes.flatMap(({ record }) => record?.node?.endpoint ?? []).filter((own) => own !== endpoint);
  const plain = plainSettingsOf(name, spec, endpoint, etcdLinkOf(context));
  return staged(kube, { ...plain, sans: union(spec.sans, former.map(hostOf)), files: kube.files });
}

/** The version is the one that it runs: only an upgrade moves that. */
export function controlSettingsOf(context: KubeContext, node: WantedNode, endpoint: string): ControlSettings {
  const version = (node.record?.joined && node.record.control?.version) || context.spec.version;
  return { cluster: clusterSettingsOf(context, endpoint), version, address: node.address, port: context.spec.port };
}

/** No kubelet may be newer than any API server. */
export function nodeSettingsOf({ spec, kube }: KubeContext, node: WantedNode, endpoint: string): NodeSettings {
  const { name, source, kubelet, kubeletArgs: args } = node.declared;
  const upgraded =
    controlVersions(kube).every((version) => version === spec.version) && !kube.absent.some(({ declared }) => declared);
  const version = (!upgraded && node.record?.joined && node.record.node?.version) || spec.version;
  return {
    name,
    version,
    address: node.address,
    endpoint,
    registry: spec.registry,
    source,
    dir: node.dir,
    kubelet,
    args,
  };
}

export function proxySettingsOf({ spec, kube }: KubeContext, endpoint: string): ProxySettings {
  const fixedConntrack = kube.nodes.some((node) => node.fixedConntrack) || kube.api?.published.proxy?.fixedConntrack;
  return { endpoint, registry: spec.registry.name, config: spec.kubeProxy, fixedConntrack };
}
