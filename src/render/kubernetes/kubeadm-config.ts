import { stringify } from 'yaml';
import { etcdTrustPath } from '../../model/kubernetes/paths.js';
import type { ClusterSettings, ControlSettings, ProxySettings } from '../../model/kubernetes/settings.js';
import { COMPONENTS, type Component, type Flags, type JsonObject } from '../../spec/kubernetes/types.js';
import { same } from '../../util/data.js';

const API_VERSION = 'kubeadm.k8s.io/v1beta4';
export const CRI_SOCKET = 'unix:///run/containerd/containerd.sock';

/** Without it a server that is told to stop waits a minute for its watchers, and serves nobody meanwhile. */
const API_SERVER_DEFAULTS: Flags = { 'shutdown-send-retry-after': 'true' };

export interface Registration {
  name: string;
  taints: string[];
  ignore: string[];
}

/** Kubernetes reads YAML 1.1, where a bare `yes` or `on` is no text. */
export function toYaml(...documents: object[]): string {
  return documents.map((document) => stringify(document, { compat: 'yaml-1.1', lineWidth: 0 })).join('---\n');
}

export function clusterConfiguration(cluster: ClusterSettings, version: string): JsonObject {
  const { name, endpoint, registry, pods, services, dns, sans, args, mounts, etcd } = cluster;
  const [apiServer, controllerManager, scheduler] = COMPONENTS.map((component) => {
    const flags = Object.entries({ ...(component === 'apiServer' && API_SERVER_DEFAULTS), ...args[component] });
    const volumes = mounts.map((path, i) => ({
      name: `mount-${i + 1}`,
      hostPath: path,
      mountPath: path,
      pathType: 'DirectoryOrCreate',
    }));
    return {
      extraArgs: flags.length > 0 ? flags.map(([flag, value]) => ({ name: flag, value })) : undefined,
      extraVolumes: volumes.length > 0 ? volumes : undefined,
    };
  });
  const tls = etcd.tls && {
    caFile: etcdTrustPath(etcd.tls.trust),
    certFile: etcd.tls.pair.cert,
    keyFile: etcd.tls.pair.key,
  };
  return {
    apiVersion: API_VERSION,
    kind: 'ClusterConfiguration',
    clusterName: name,
    kubernetesVersion: `v${version}`,
    controlPlaneEndpoint: endpoint,
    imageRepository: registry,
    networking: { podSubnet: pods, serviceSubnet: services, dnsDomain: dns.domain },
    dns: { imageTag: dns.tag },
    etcd: { external: { endpoints: etcd.endpoints, ...tls } },
    apiServer: { certSANs: sans, ...apiServer },
    controllerManager,
    scheduler,
  };
}

/** For `kubeadm init`, whole or in phases. */
export function initConfiguration(control: ControlSettings, registration: Registration, proxy?: ProxySettings): string {
  const init = {
    apiVersion: API_VERSION,
    kind: 'InitConfiguration',
    localAPIEndpoint: localEndpoint(control),
    nodeRegistration: nodeRegistration(registration),
    // kubeadm insists on making one. Each join gets its own.
    bootstrapTokens: [{ ttl: '1m' }],
    timeouts: { controlPlaneComponentHealthCheck: '2m' },
  };
  const kubeProxy = proxy && {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    ...proxy.config,
    ...(proxy.fixedConntrack && { conntrack: { maxPerCore: 0, ...(proxy.config.conntrack as JsonObject) } }),
  };
  return toYaml(init, clusterConfiguration(control.cluster, control.version), ...(kubeProxy ? [kubeProxy] : []));
}

export function joinConfiguration(discovery: string, registration: Registration, control?: ControlSettings): string {
  return toYaml({
    apiVersion: API_VERSION,
    kind: 'JoinConfiguration',
    discovery: { file: { kubeConfigPath: discovery } },
    nodeRegistration: nodeRegistration(registration),
    controlPlane: control && { localAPIEndpoint: localEndpoint(control) },
    timeouts: { discovery: '1m', controlPlaneComponentHealthCheck: '2m', kubeletHealthCheck: '2m', tlsBootstrap: '2m' },
  });
}

/** Says where the cluster is and whom to trust, so that a joiner need not wait for a signed cluster-info. Secret. */
export function discoveryConfiguration(endpoint: string, authority: string, token: string): string {
  const cluster = { server: `https://${endpoint}`, 'certificate-authority-data': btoa(authority) };
  return toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'join', cluster }],
    users: [{ name: 'join', user: { token } }],
    contexts: [{ name: 'join', context: { cluster: 'join', user: 'join' } }],
    'current-context': 'join',
  });
}

function localEndpoint({ address, port }: ControlSettings): JsonObject {
  return { advertiseAddress: address, bindPort: port };
}

function nodeRegistration({ name, taints, ignore }: Registration): JsonObject {
  const parsed = taints.map((taint) => {
    const [, key, value, effect] = /^([^=:]+)(?:=(.*))?:(\w+)$/.exec(taint) ?? [];
    return { key, value, effect };
  });
  return { name, criSocket: CRI_SOCKET, taints: parsed, ignorePreflightErrors: ignore, imagePullSerial: false };
}

/** The components whose static pods differ between these. */
export function changedComponents(before: ControlSettings, after: ControlSettings): Component[] {
  const inputsOf = ({ cluster, version, address, port }: ControlSettings, component: Component): unknown => {
    const { etcd, imageRepository, [component]: own } = clusterConfiguration({ ...cluster, sans: [] }, version);
    return [own, imageRepository, version, ...(component === 'apiServer' ? [etcd, address, port] : [])];
  };
  return COMPONENTS.filter((component) => !same(inputsOf(before, component), inputsOf(after, component)));
}
