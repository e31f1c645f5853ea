// Settings that Kubernetes accepts, and that then take its API or its workloads down.
import { isLoopback } from '../../util/address.js';
import { quoted } from '../../util/words.js';
import type { DiagnosticCollector } from '../diagnostic-collector.js';
import { KEYS } from '../keys.js';
import type { Path } from '../tree.js';
import type { KeySpec } from '../types.js';
import type { NodeDraft } from './resolve.js';
import type { KubernetesSpec } from './types.js';

const FALSE = /^(false|f|0)$/i;
const SOCKET = /^(unix:\/\/)?(\/var)?\/run\/containerd\/containerd\.sock$/;

/** What the kubelet has to agree on with the rest of the node, as a field and as a flag. */
const AGREED = [
  { field: 'cgroupDriver', flag: 'cgroup-driver', fits: /^systemd$/, why: "must be systemd, which is containerd's" },
  {
    field: 'containerRuntimeEndpoint',
    flag: 'container-runtime-endpoint',
    fits: SOCKET,
    why: "must be containerd's socket",
  },
  { field: 'registerNode', flag: 'register-node', fits: /^(true|t|1)$/i, why: 'must be true' },
];

/** What kubeadm and Quorate keep on a control plane, what the host cannot do without, and what a reboot empties. */
const NOT_FOR_FILES = [
  /^\/etc\/kubernetes\/(manifests|kubelet\.conf\.d|pki\/quorate)(\/|$)/,
  /^\/etc\/kubernetes\/(pki|pod-routes\.sh|keepalived[.-].*|(admin|super-admin|kubelet|bootstrap-kubelet|scheduler|controller-manager)\.conf)$/,
  /^\/etc\/kubernetes\/pki\/(ca|sa|apiserver|apiserver-kubelet-client|front-proxy-ca|front-proxy-client)\.(crt|key|pub)$/,
  /^\/((var\/lib|etc|opt)\/quorate|var\/lib\/(kubelet|etcd|containerd)|(etc|opt)\/(cni|containerd))\//,
  /^\/((usr\/(local\/)?)?(s?bin|lib\w*)|boot|dev|proc|sys|(var\/)?(run|tmp)|etc\/(systemd|ssh|sudoers\.d|pam\.d))\//,
  /^\/etc\/(passwd|shadow|group|sudoers|hosts|resolv\.conf|fstab)$/,
];

/** Without one of these, pods are not replaced or nodes not looked after. Each has a short name and a long one. */
const CORE_CONTROLLERS = ['replicaset', 'deployment', 'daemonset', 'endpointslice', 'nodelifecycle', 'serviceaccount'];

export function checkHazards(
  spec: KubernetesSpec,
  nodes: NodeDraft[],
  keys: KeySpec[],
  report: DiagnosticCollector,
): void {
  for (const base of [['kubernetes'], ...nodes.map(({ path }) => path)]) checkKubelet(base, report);
  checkApiServer(spec, report);
  checkControllers(spec, report);
  for (const path of Object.keys(spec.files).filter((own) => NOT_FOR_FILES.some((pattern) => pattern.test(own)))) {
    const hint = 'Choose another path, such as one directly in /etc/kubernetes.';
    report.keyError(['kubernetes', 'files', path], `${path} belongs to the host's system, kubeadm or Quorate`, hint);
  }
  for (const { key } of keys.filter(
    (own) => own.api === 'v3' && /^(\/registry(\/|$)|compact_rev_key$)/.test(own.key),
  )) {
    const hint = "Use another prefix. Kubernetes' objects go under kubernetes.manifests.";
    report.keyError([...KEYS, key], `the key ${quoted(key)} is where Kubernetes keeps its own data`, hint);
  }
}

function checkKubelet(base: Path, report: DiagnosticCollector): void {
  for (const { field, flag, fits, why } of AGREED) {
    for (const path of [
      [...base, 'kubelet', field],
      [...base, 'args', 'kubelet', flag],
    ]) {
      if (report.has(path) && !fits.test(String(report.dataAt(path))))
        report.error(path, `${path.at(-1)} ${why}, or no pod could run`, 'Remove it: Quorate sets it up.');
    }
  }
}

function checkApiServer({ args: { apiServer } }: KubernetesSpec, report: DiagnosticCollector): void {
  const at = (flag: string): Path => ['kubernetes', 'args', 'apiServer', flag];
  if (FALSE.test(apiServer['anonymous-auth'] ?? '')) {
    const message = "the kubelet's probes are anonymous, so it would restart such an API server every few minutes";
    report.error(
      at('anonymous-auth'),
      message,
      'Limit anonymous requests to /livez and /readyz in an authentication-config.',
    );
  }
  if (FALSE.test(apiServer['enable-bootstrap-token-auth'] ?? ''))
    report.error(at('enable-bootstrap-token-auth'), 'no node could join without bootstrap tokens', 'Remove the flag.');
  if (isLoopback(apiServer['bind-address'] ?? ''))
    report.error(at('bind-address'), 'no node could reach an API server on loopback', 'Remove the flag.');
  const modes = (apiServer['authorization-mode'] ?? 'Node,RBAC').split(',').map((mode) => mode.trim());
  const lacking = ['Node', 'RBAC'].find((mode) => !modes.includes(mode));
  if (lacking && !modes.includes('AlwaysAllow')) {
    const victims = lacking === 'Node' ? 'every kubelet' : "Kubernetes' own controllers";
    const message = `an authorization-mode without ${lacking} locks out ${victims}`;
    report.error(at('authorization-mode'), message, 'Start the list with Node and RBAC, as in [Node, RBAC, Webhook].');
  }
  if (apiServer['audit-log-path'] && !apiServer['audit-policy-file']) {
    const hint = 'Ship a policy with kubernetes.files, and name it in audit-policy-file.';
    report.warning(at('audit-log-path'), 'without an audit policy, nothing is written to this log', hint);
  }
}

function checkControllers({ args: { controllerManager } }: KubernetesSpec, report: DiagnosticCollector): void {
  const names = (controllerManager.controllers ?? '*')
    .split(',')
    .map((name) => name.trim().replace(/-controller$|(?<=.)-/g, ''));
  const lacking = CORE_CONTROLLERS.find(
    (name) => names.includes(`-${name}`) || !(names.includes('*') || names.includes(name)),
  );
  if (!lacking) return;
  const hint = 'Start the list with "*", as in ["*", bootstrapsigner, tokencleaner, -ttl], and leave that one on.';
  report.error(
    ['kubernetes', 'args', 'controllerManager', 'controllers'],
    `this turns off the ${lacking} controller, which workloads need`,
    hint,
  );
}
