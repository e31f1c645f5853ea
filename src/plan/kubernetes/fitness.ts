import { CONTROL_PLANE_NEEDS, NEEDS_CGROUP_V2, NEEDS_CONTAINERD_2 } from '../../catalog/kubernetes-versions.js';
import { atLeast } from '../../catalog/version.js';
import type { KubeFacts, KubeNode } from '../../model/kubernetes/facts.js';
import { isLeaver } from '../../model/kubernetes/queries.js';
import { podsOn } from '../../model/kubernetes/workloads.js';
import { COMPONENTS, type KubernetesSpec, type NodeSpec } from '../../spec/kubernetes/types.js';
import { counted } from '../../util/data.js';
import { type Obstacle, refusal } from '../../util/errors.js';
import type { KubeContext } from './context.js';

type Candidate = KubeNode & { declared: NodeSpec };

/** What kubeadm or the kubelet would find only after the host had been changed. */
export function checkFitness({ spec, kube }: KubeContext): void {
  for (const node of kube.nodes.filter((own): own is Candidate => own.declared !== undefined)) {
    const obstacle = versionObstacle(spec, node) ?? sizeObstacle(spec, node) ?? settingsObstacle(kube, node);
    if (obstacle)
      throw refusal(
        'unfit',
        `${node.site.host.name} cannot be the node ${node.declared.name}: ${obstacle.problem}`,
        obstacle.hint,
      );
  }
}

function ignores({ ignorePreflightErrors }: KubernetesSpec, check: string): boolean {
  return ignorePreflightErrors.some((own) => ['all', check.toLowerCase()].includes(own.toLowerCase()));
}

function versionObstacle(spec: KubernetesSpec, { platform, declared, record }: Candidate): Obstacle | undefined {
  const { version } = spec;
  const due = !record?.joined || record.node?.version !== version;
  const excused = declared.kubelet.failCgroupV1 === false && (!due || ignores(spec, 'SystemVerification'));
  if (platform.cgroupV1 && atLeast(version, NEEDS_CGROUP_V2) && !excused) {
    return {
      problem: `it has cgroup v1, which Kubernetes ${version} refuses`,
      hint: 'Boot it with systemd.unified_cgroup_hierarchy=1. Or set `kubelet: { failCgroupV1: false }` and `ignorePreflightErrors: [SystemVerification]`.',
    };
  }
  if (
    !due ||
    platform.containerd !== 1 ||
    !atLeast(version, NEEDS_CONTAINERD_2) ||
    ignores(spec, 'ContainerRuntimeVersion')
  )
    return undefined;
  return {
    problem: `Kubernetes ${version} needs containerd 2, and it has or would get containerd 1`,
    hint: 'Install containerd 2 there first.',
  };
}

function sizeObstacle(spec: KubernetesSpec, node: Candidate): Obstacle | undefined {
  if (node.declared.role !== 'control-plane' || (node.record?.joined && !isLeaver(node))) return undefined;
  const found = [
    ['NumCPU', node.platform.cpus, 'processors'],
    ['Mem', node.platform.memoryMib, 'MiB of memory'],
  ] as const;
  const [check, own, unit] =
    found.find(([name, value]) => value < CONTROL_PLANE_NEEDS[name] && !ignores(spec, name)) ?? [];
  return (
    check && {
      problem: `a control plane needs ${CONTROL_PLANE_NEEDS[check]} ${unit}, and it has ${own}`,
      hint: `Use a larger host, or add ${check} to ignorePreflightErrors.`,
    }
  );
}

function settingsObstacle(kube: KubeFacts, node: Candidate): Obstacle | undefined {
  const { kubelet, kubeletArgs, role } = node.declared;
  const before = node.record?.joined && !isLeaver(node) ? node.record.node : undefined;
  if (before && before.args['root-dir'] !== kubeletArgs['root-dir'])
    return {
      problem: 'a new root-dir would cut its pods off from their volumes',
      hint: 'Set it back. Only a node that joins can have another.',
    };
  const limitOf = (fields: NodeSpec['kubelet'], args: NodeSpec['kubeletArgs']): number =>
    Math.min(
      Number(args['max-pods'] ?? fields.maxPods) || 110,
      Number(args['pods-per-core'] ?? fields.podsPerCore) * node.platform.cpus || Number.POSITIVE_INFINITY,
    );
  const limit = limitOf(kubelet, kubeletArgs);
  // kube-proxy runs everywhere, and a control plane has its static pods.
  const count = Math.max(
    before ? podsOn(kube, node.name).length : 0,
    role === 'control-plane' ? COMPONENTS.length + 1 : 1,
  );
  if (limit < 0 || limit > count || (before && limit >= limitOf(before.kubelet, before.args))) return undefined;
  return {
    problem: `its kubelet would take ${counted(limit, 'pod')}, and it has to run ${count} and be able to start another`,
    hint: `Let maxPods and podsPerCore allow ${count + 1} or more, or move pods away first.`,
  };
}
