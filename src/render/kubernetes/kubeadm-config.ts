import { stringify } from 'yaml';
import type { HostFile } from '../../model/host.js';
import { ENCRYPTION_FILE, etcdTrustPath, PATCHES } from '../../model/kubernetes/paths.js';
import {
  type ClusterSettings,
  type ControlSettings,
  PROGRAMS,
  type ProxySettings,
} from '../../model/kubernetes/settings.js';
import { parseTaint } from '../../model/kubernetes/workloads.js';
import { ENCRYPTION_CONFIG } from '../../spec/kubernetes/flags.js';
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
  const { name, endpoint, registry, pods, services, dns, sans, args, mounts, encryption, etcd } = cluster;
  const defaults = { ...API_SERVER_DEFAULTS, ...(encryption && { [ENCRYPTION_CONFIG]: ENCRYPTION_FILE }) };
  const [apiServer, controllerManager, scheduler] = COMPONENTS.map((component) => {
    const flags = Object.entries({ ...(component === 'apiServer' && defaults), ...args[component] });
    const volume = (name: string, path: string, pathType: string): JsonObject => ({
      name,
      hostPath: path,
      mountPath: path,
      pathType,
    });
    const volumes = [
      ...mounts.map((path, i) => volume(`mount-${i + 1}`, path, 'DirectoryOrCreate')),
      ...filesOf(cluster, component).map(([path], i) => ({ ...volume(`file-${i + 1}`, path, 'File'), readOnly: true })),
    ];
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

/** A shipped file goes to the components whose flags name it, or to all if none does. */
function filesOf({ files = {}, args, repeats = [] }: ClusterSettings, component: Component): [string, string][] {
  const names = (own: Component, path: string): boolean =>
    [
      ...Object.values(args[own]),
      ...repeats.filter((repeat) => repeat.component === own).map(({ value }) => value),
    ].some((value) => value.includes(path));
  return Object.entries(files)
    .filter(([path]) => names(component, path) || !COMPONENTS.some((other) => names(other, path)))
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

/**
 * Repeated flags are added by a patch, since kubeadm sorts those that it is given. The `stamp` makes a new pod of each
 * manifest that is written: the kubelet would take a restart of the same one for a crash, and back off for minutes.
 */
export function patchFiles({ repeats = [] }: ClusterSettings, stamp: string): HostFile[] {
  return COMPONENTS.flatMap((component) => {
    const flags = repeats
      .filter((repeat) => repeat.component === component)
      .map(({ flag, value }) => ({ op: 'add', path: '/spec/containers/0/command/-', value: `--${flag}=${value}` }));
    const patches = { json: flags, merge: { metadata: { annotations: { 'quorate/started': stamp } } } };
    return Object.entries(patches).map(([type, patch]) => ({
      path: `${PATCHES}/${PROGRAMS[component]}+${type}.json`,
      content: JSON.stringify(patch),
      mode: '600',
    }));
  });
}

/** For `kubeadm init`, whole or in phases. `patched` is for those that write static pods. */
export function initConfiguration(
  control: ControlSettings,
  registration: Registration,
  { proxy, patched }: { proxy?: ProxySettings; patched?: boolean } = {},
): string {
  const init = {
    apiVersion: API_VERSION,
    kind: 'InitConfiguration',
    localAPIEndpoint: localEndpoint(control),
    nodeRegistration: nodeRegistration(registration),
    patches: patched ? { directory: PATCHES } : undefined,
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
    patches: control && { directory: PATCHES },
    timeouts: { discovery: '1m', controlPlaneComponentHealthCheck: '2m', kubeletHealthCheck: '2m', tlsBootstrap: '2m' },
  });
}

/** Says where the cluster is and whom to trust, so that a joiner need not wait for a signed cluster-info. Secret. */
export function discoveryConfiguration(endpoint: string, authority: string, token: string): string {
  const cluster = { server: `https://${endpoint}`, 'certificate-authority-data': btoa(authority) };
  return toYaml(kubeconfigOf('join', cluster, 'join', { token }));
}

/** The context has the user's name. */
export function kubeconfigOf(clusterName: string, cluster: JsonObject, userName: string, user: JsonObject): JsonObject {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: clusterName, cluster }],
    users: [{ name: userName, user }],
    contexts: [{ name: userName, context: { cluster: clusterName, user: userName } }],
    'current-context': userName,
  };
}

function localEndpoint({ address, port }: ControlSettings): JsonObject {
  return { advertiseAddress: address, bindPort: port };
}

function nodeRegistration({ name, taints, ignore }: Registration): JsonObject {
  return {
    name,
    criSocket: CRI_SOCKET,
    taints: taints.map(parseTaint),
    ignorePreflightErrors: ignore,
    imagePullSerial: false,
  };
}

/** The components whose static pods differ between these. */
export function changedComponents(before: ControlSettings, after: ControlSettings): Component[] {
  const inputsOf = ({ cluster, version, address, port }: ControlSettings, component: Component): unknown => {
    const { etcd, imageRepository, [component]: own } = clusterConfiguration({ ...cluster, sans: [] }, version);
    const repeats = cluster.repeats?.filter((repeat) => repeat.component === component) ?? [];
    const served = component === 'apiServer' ? [etcd, address, port, cluster.encryption] : [];
    return [own, imageRepository, version, repeats, filesOf(cluster, component), ...served];
  };
  return COMPONENTS.filter((component) => !same(inputsOf(before, component), inputsOf(after, component)));
}
