import { writeFile } from '../../../host/files.js';
import { buildBridge } from '../../../kubeadm/bridge.js';
import { configureContainerd } from '../../../kubeadm/containerd.js';
import { PREPARE_KERNEL } from '../../../kubeadm/kernel.js';
import { installPackages } from '../../../kubeadm/packages.js';
import type { KubeNode } from '../../../model/kubernetes/facts.js';
import { HOME, KUBELET_CONF } from '../../../model/kubernetes/paths.js';
import { type NodeSettings, TOOLS } from '../../../model/kubernetes/settings.js';
import { kubeletFiles } from '../../../render/kubernetes/kubelet.js';
import { COMPONENTS } from '../../../spec/kubernetes/types.js';
import type { StepOf } from '../../../steps/step.js';
import { same, union } from '../../../util/data.js';
import { lines, type Script, sh } from '../../../util/shell.js';
import type { Context } from '../context.js';
import { benchAt, LONG, specOf } from './context.js';
import { gateOf, restartKubelet } from './kubelet-gate.js';
import type { PodGate } from './pod-gate.js';
import { orBack } from './rollback.js';
import { revivePods } from './static-pods.js';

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

  async function takeTo(wanted: NodeSettings, gate?: PodGate): Promise<void> {
    const script = lines(
      // Without a checksum it counts as changed, so a run that dies half way is finished by the next.
      bench.recording({ packages, nodeSum: undefined }),
      setUp(bench.node, wanted),
      before && sh`sed -i ${`s|^\\( *server:\\).*|\\1 https://${wanted.endpoint}|`} ${KUBELET_CONF}`,
      moving &&
        !record?.control &&
        sh`kubeadm upgrade node ${specOf(context).ignorePreflightErrors.map((check) => `--ignore-preflight-errors=${check}`)}`,
    );
    await bench.run(`set up ${name}`, script, LONG);
    if (restart) await restartKubelet(context, bench, wanted, gate);
    await bench.recordWorking(`record the settings of ${name}`, { packages, node: wanted });
  }

  // Going back to what worked is never held up by a gate.
  const changing = before && !same(before, settings);
  const gate = restart && changing ? await gateOf(context, bench) : undefined;
  await orBack(() => takeTo(settings, gate), changing && !moving ? () => takeTo(before) : undefined);
}

export async function restartNode(step: StepOf<'restart-node'>, context: Context): Promise<void> {
  const bench = benchAt(context, step);
  const { record, running } = bench.node;
  if (!record?.node) return;
  await restartKubelet(context, bench, record.node, running ? await gateOf(context, bench) : undefined);
  await revivePods(context, bench, COMPONENTS);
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

export async function routePods(step: StepOf<'route-pods'>, context: Context): Promise<void> {
  const purpose = "route to the other nodes' pods (the bridge network needs all nodes on one link)";
  await benchAt(context, step).run(purpose, buildBridge(step.bridge));
}
