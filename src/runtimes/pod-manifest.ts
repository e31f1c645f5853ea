import { parse } from 'yaml';
import type { Service, ServiceRef } from '../model/service.js';
import type { RuntimeSpec } from '../spec/types.js';
import { type Script, sh } from '../util/shell.js';
import { environmentOf, findIds, imageOf, listLinkedFolders, mountsOf } from './container.js';
import { markOf } from './marks.js';
import { STOP_TIMEOUT_SECONDS } from './runtime.js';

export type PodSpec = Extract<RuntimeSpec, { type: 'static-pod' }>;

export const CONTAINER = 'etcd';
const NAMESPACE = 'kube-system';

export const templateOf = ({ folder }: ServiceRef): string => `${folder}/pod.yaml`;

/** Kubernetes allows fewer names than systemd does. */
export function podNameOf({ name }: ServiceRef): string {
  return name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/-$/, '');
}

/** The manifest, less what only the host knows. Every value is on one line, so `filler` can find its places. */
export function template(service: Service, { volumes, cpu = '100m', memory = '100Mi' }: PodSpec): string {
  const image = imageOf(service);
  const mounts = mountsOf(service, volumes);
  const variables = environmentOf('static-pod', service);
  const socket = ({ address, number }: Service['port']): string => `{ host: ${text(address)}, port: ${number} }`;
  return `${markOf(service)}
apiVersion: v1
kind: Pod
metadata:
  name: ${text(podNameOf(service))}
  namespace: ${NAMESPACE}
  labels: { component: etcd, app.kubernetes.io/managed-by: quorate }
spec:
  hostNetwork: true
  enableServiceLinks: false
  priorityClassName: system-node-critical
  priority: 2000001000
  terminationGracePeriodSeconds: ${STOP_TIMEOUT_SECONDS}
  securityContext:
    seccompProfile: { type: RuntimeDefault }
    seLinuxOptions: { type: spc_t }
  containers:
    - name: ${CONTAINER}
      image: ${text(image.name)}
      imagePullPolicy: Never
      command:
${[image.program, ...service.args].map((arg) => `        - ${unexpanded(arg)}`).join('\n')}
      env:
${variables.map(([name, value]) => `        - { name: ${text(name)}, value: ${unexpanded(value)} }`).join('\n')}
      resources:
        requests: { cpu: ${text(cpu)}, memory: ${text(memory)} }
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      # The kubelet has no client certificate, so its probes only connect.
      readinessProbe:
        tcpSocket: ${socket(service.port)}
        periodSeconds: 30
        timeoutSeconds: 15
      livenessProbe:
        tcpSocket: ${socket(service.steadyPort ?? service.port)}
        initialDelaySeconds: 1800
        periodSeconds: 30
        timeoutSeconds: 15
        failureThreshold: 8
      volumeMounts:
${mounts.map(({ target, readOnly }, i) => `        - { name: host-${i}, mountPath: ${text(target)}, readOnly: ${readOnly} }`).join('\n')}
  volumes:
${mounts.map(({ source }, i) => `    - { name: host-${i}, hostPath: { path: ${text(source)} } }`).join('\n')}
`;
}

/** A script that prints the whole manifest, for the pod whose UID is its argument. */
export function filler(service: Service, { volumes }: PodSpec): Script {
  return sh`set -e
${findIds(service)}
linked() {
${listLinkedFolders(service, mountsOf(service, volumes))}
}
escape() { sed 's/[\\"]/\\&/g' "$@"; }
variables=$(escape ${service.environmentFile})
while IFS= read -r line; do
  printf '%s\n' "$line"
  case $line in
    'metadata:') echo "  uid: $1" ;;
    '  securityContext:')
      printf '    %s\n' "runAsUser: $uid" "runAsGroup: $gid" "supplementalGroups: [$(echo "$groups" | tr ' ' ,)]" ;;
    '      env:')
      printf '%s\n' "$variables" | sed -n 's/[$]/$$/g; s/^\([^=]*\)=\(.*\)/        - { name: "\1", value: "\2" }/p' ;;
    '      volumeMounts:')
      linked | escape | awk -F '\t' '{ print "        - { name: link-" NR ", mountPath: \"" $2 "\", readOnly: true }" }' ;;
    '  volumes:')
      linked | escape | awk -F '\t' '{ print "    - { name: link-" NR ", hostPath: { path: \"" $1 "\" } }" }' ;;
  esac
done <${templateOf(service)}`;
}

/** Whether the kubelet would take this manifest for the service's pod. */
export function claimsPodOf(service: ServiceRef, manifest: string): boolean {
  try {
    const { metadata }: { metadata?: { name?: unknown; namespace?: unknown } } = parse(manifest, { logLevel: 'error' });
    return metadata?.name === podNameOf(service) && metadata.namespace === NAMESPACE;
  } catch {
    return false;
  }
}

/** JSON's strings are YAML's too, but for a few characters that YAML takes as line breaks or forbids. */
function text(value: string): string {
  return JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** In commands and variables the kubelet expands `$(NAME)`, and reads `$$` as `$`. */
function unexpanded(value: string): string {
  return text(value.replaceAll('$', '$$$$'));
}
