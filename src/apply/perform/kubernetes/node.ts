import { writeFile } from '../../../host/files.js';
import { buildBridge } from '../../../kubeadm/bridge.js';
import { configureContainerd } from '../../../kubeadm/containerd.js';
import { PREPARE_KERNEL } from '../../../kubeadm/kernel.js';
import { installPackages } from '../../../kubeadm/packages.js';
import type { KubeNode } from '../../../model/kubernetes/facts.js';
import { HOME, KUBELET_CONF } from '../../../model/kubernetes/paths.js';
import { objectOf } from '../../../model/kubernetes/queries.js';
import { type NodeSettings, TOOLS } from '../../../model/kubernetes/settings.js';
import { kubeletFiles } from '../../../render/kubernetes/kubelet.js';
import type { StepOf } from '../../../steps/step.js';
import { same, union } from '../../../util/data.js';
import { failure } from '../../../util/errors.js';
import { lines, type Script, sh } from '../../../util/shell.js';
import { SECOND } from '../../../util/time.js';
import type { Context } from '../context.js';
import { benchAt, findApi, kubeOf, LONG, type Workbench } from './context.js';
import { awaitCalm } from './gate.js';
import { orBack } from './rollback.js';

/** A kubelet that dislikes its settings may get as far as calling the API before it ends. */
const SETTLING = 3 * SECOND;

export async function configureNode(step: StepOf<'configure-node'>, context: Context): Promise<void> {
  const { settings, restart } = step;
  const bench = benchAt(context, step);
  const { record, name, versions } = bench.node;
  const { source } = settings;
  const fresh =
    source.type === 'package' ? TOOLS.filter((tool) => !versions[tool]).map((tool) => source.names[tool]) : [];
  const packages = union(record?.packages ?? [], fresh);
  const before = record?.joined ? record.node : undefined;
  const moving = before !== undefined && before.version !== settings.version;

  async function takeTo(wanted: NodeSettings): Promise<void> {
    const script = lines(
      // Without a checksum it counts as changed, so a run that dies half way is finished by the next.
      bench.recording({ packages, nodeSum: undefined }),
      setUp(bench.node, wanted),
      before && sh`sed -i ${`s|^\\( *server:\\).*|\\1 https://${wanted.endpoint}|`} ${KUBELET_CONF}`,
      moving && !record?.control && sh`kubeadm upgrade node`,
    );
    await bench.run(`set up ${name}`, script, LONG);
    if (restart) await restartKubelet(context, bench, wanted);
    await bench.recordWorking(`record the settings of ${name}`, { packages, node: wanted });
  }

  const reversible = before && !moving && !same(before, settings);
  await orBack(() => takeTo(settings), reversible ? () => takeTo(before) : undefined);
}

function setUp({ record }: KubeNode, settings: NodeSettings): Script {
  const { source, version, registry } = settings;
  // A control plane's kubeadm is ahead of its kubelet during an upgrade.
  const kubeadm = (record?.joined && record.control?.version) || version;
  return lines(
    source.type === 'package' && installPackages(source, { kubelet: version, kubectl: version, kubeadm }),
    PREPARE_KERNEL,
    configureContainerd(registry, version),
    ...kubeletFiles(settings).map(writeFile),
    // Without this folder a worker's kubelet logs an error every second.
    sh`mkdir -p ${HOME}/manifests`,
    sh`systemctl enable --quiet --no-reload kubelet; systemctl daemon-reload`,
  );
}

/** The gate: the same process lives on, has called the API, and the node is as ready as it was. */
async function restartKubelet(context: Context, bench: Workbench, settings: NodeSettings): Promise<void> {
  const { name, source } = settings;
  const version = source.type === 'path' ? bench.node.versions.kubelet : settings.version;
  const api = findApi(context);
  const wasReady = objectOf(kubeOf(context), name)?.ready === true;
  const printPid = sh`systemctl show -p MainPID --value kubelet`;
  const lease = sh`kubectl --request-timeout=5s -n kube-node-lease get lease ${name} -o jsonpath={.spec.renewTime} || :`;
  const started = await bench.run('restart the kubelet', lines(sh`systemctl restart kubelet`, printPid));
  const [since, lastCall] = [performance.now(), await api?.run('read its lease', lease)];
  await awaitCalm(async () => {
    if (started === '0\n' || (await bench.run('look at the kubelet', printPid)) !== started) {
      const journal = sh`journalctl --sync 2>/dev/null || :
journalctl --quiet --no-pager --output cat --lines 300 --identifier kubelet | grep -E '^([EF][0-9]{4} |[Ee]rror)' | tail -n 1 | cut -c 1-600`;
      const message = `the kubelet on ${name} ended: ${(await bench.run('read its log', journal)).trim()}`;
      throw failure('unhealthy', message, 'Correct the cause, and apply again.');
    }
    if (performance.now() - since < SETTLING) return 'it has only just started';
    if (!api) return undefined;
    if ([lastCall, ''].includes(await api.run('read its lease', lease)))
      return `the kubelet on ${name} has not called the API`;
    const object = (await api.nodes().catch(() => [])).find((candidate) => candidate.name === name);
    const fit = object?.podRange && object.version === version && (object.ready || !wasReady);
    return fit ? undefined : `${name} is not ready on ${version}: ${object?.complaint ?? 'it has not said so'}`;
  }, "See the kubelet's journal there.");
}

export async function routePods(step: StepOf<'route-pods'>, context: Context): Promise<void> {
  const purpose = "route to the other nodes' pods (the bridge network needs all nodes on one link)";
  await benchAt(context, step).run(purpose, buildBridge(step.bridge));
}
