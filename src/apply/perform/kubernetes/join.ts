import { CONFIG_MAP } from '../../../kubeadm/tools.js';
import { holdsPlainSecrets } from '../../../model/kubernetes/encryption.js';
import type { KubeNode } from '../../../model/kubernetes/facts.js';
import { ADMIN_CONF } from '../../../model/kubernetes/paths.js';
import { objectOf } from '../../../model/kubernetes/queries.js';
import { type ControlSettings, PROGRAMS } from '../../../model/kubernetes/settings.js';
import {
  discoveryConfiguration,
  initConfiguration,
  joinConfiguration,
} from '../../../render/kubernetes/kubeadm-config.js';
import { COMPONENTS } from '../../../spec/kubernetes/types.js';
import type { StepOf } from '../../../steps/step.js';
import { failure, QuorateError } from '../../../util/errors.js';
import { lines, type Script, sh } from '../../../util/shell.js';
import type { Context } from '../context.js';
import { apiOf, benchAt, kubeOf, LONG, publishing, registrationOf, type Workbench } from './context.js';
import { awaitPod, lastWords, readPod } from './gate.js';
import { placeInputs } from './keys.js';
import { CLEAR_NODE } from './reset.js';

function startAfresh({ used }: KubeNode): Script {
  return used ? CLEAR_NODE : sh`systemctl stop kubelet`;
}

export async function initNode(step: StepOf<'init-node'>, context: Context): Promise<void> {
  const { control, proxy } = step;
  const bench = benchAt(context, step, control);
  const script = lines(
    startAfresh(bench.node),
    await placeInputs(context, bench.node, control.cluster),
    bench.scratch({ init: initConfiguration(control, registrationOf(context, bench.node), { proxy, patched: true }) }),
    sh`kubeadm init --skip-token-print --config ${bench.scratchPath('init')}`,
    // Where the objects are older than this control plane, kube-proxy may be running with other settings.
    sh`if kubectl -n kube-system get configmap ${CONFIG_MAP} >/dev/null 2>&1; then`,
    publishing({ cluster: control.cluster }),
    sh`else`,
    publishing({ cluster: control.cluster, proxy }),
    sh`fi`,
    control.cluster.encryption === 'written' &&
      !holdsPlainSecrets(kubeOf(context)) &&
      publishing({ secrets: 'encrypted' }),
  );
  await bench.run('run kubeadm init', script, LONG).catch((error: unknown) => explain(bench, control, error));
  await recordJoined(bench, control);
}

export async function joinNode(step: StepOf<'join-node'>, context: Context): Promise<void> {
  const { control, endpoint, member } = step;
  const [bench, api, kube] = [benchAt(context, step, control), apiOf(context), kubeOf(context)];
  // kubeadm refuses a name that the API has, as it does after a restore or a join that was cut short.
  const stale = objectOf(kube, member) && sh`kubectl delete node ${member} --ignore-not-found >/dev/null`;
  await bench.run('clear an earlier join', startAfresh(bench.node), LONG);
  const create = sh`command kubeadm token create --kubeconfig ${ADMIN_CONF} --ttl 15m --description ${`Quorate joins ${member}`}`;
  const token = (await api.run('make a token', lines(stale, create))).trim();
  const { ca } = await context.kubernetesKeyring.get(kube.keys?.id);
  const script = lines(
    control && (await placeInputs(context, bench.node, control.cluster)),
    bench.scratch({
      discovery: discoveryConfiguration(endpoint, ca.cert, token),
      join: joinConfiguration(bench.scratchPath('discovery'), registrationOf(context, bench.node), control),
    }),
    sh`kubeadm join --config ${bench.scratchPath('join')}`,
  );
  try {
    await bench.run('run kubeadm join', script, LONG);
    if (control) await awaitPod(bench, 'apiServer', control, { pids: [], logs: [], healthy: false });
  } finally {
    // The part before the dot is no secret. A token that cannot be deleted runs out.
    const secret = `bootstrap-token-${token.split('.')[0]}`;
    await api.run('delete the token', sh`kubectl -n kube-system delete secret ${secret} --wait=false`).catch(() => {});
  }
  await recordJoined(bench, control);
}

function recordJoined(bench: Workbench, control: ControlSettings | undefined): Promise<void> {
  return bench.recordWorking(`record that ${bench.node.name} has joined`, { joined: true, control });
}

/** kubeadm says only that it waited. */
async function explain(bench: Workbench, control: ControlSettings, error: unknown): Promise<never> {
  if (!(error instanceof QuorateError) || !/wait-control-plane/.test(error.message)) throw error;
  for (const component of COMPONENTS) {
    const words = (await readPod(bench, component, control)).healthy ? '' : await lastWords(bench, component);
    if (words)
      throw failure('unhealthy', `${PROGRAMS[component]} on ${bench.node.name} did not come up:\n${words}`, error.hint);
  }
  throw error;
}
