import { NEEDS_CONTAINERD_2 } from '../../catalog/kubernetes-versions.js';
import { atLeast } from '../../catalog/version.js';
import type { HostReader } from '../../host/host.js';
import { PRINT_SHORTFALL } from '../../kubeadm/containerd.js';
import { hasPlugins, printPackages } from '../../kubeadm/packages.js';
import type { KubeNode, Platform } from '../../model/kubernetes/facts.js';
import { CONTAINERD_CONFIG } from '../../model/kubernetes/paths.js';
import { TOOLS } from '../../model/kubernetes/settings.js';
import type { NodeSource } from '../../spec/kubernetes/types.js';
import { lines, sh } from '../../util/shell.js';

interface Programs {
  dir: string;
  versions: Record<string, string>;
  held: boolean;
  obstacle: KubeNode['obstacle'];
}

export async function readPrograms(reader: HostReader, source: NodeSource): Promise<Programs> {
  const [output, shortfall] = await Promise.all([
    reader.ask(
      source.type === 'package'
        ? printPackages(source)
        : lines(
            source.dir ? sh`dir=${source.dir}` : sh`dir=$(dirname "$(command -v kubelet)")`,
            sh`echo "dir $dir"
echo kubelet $("$dir/kubelet" --version | cut -d ' ' -f 2) hold
echo kubeadm $("$dir/kubeadm" version -o short) hold
echo kubectl $("$dir/kubectl" version --client | sed -n 's/^Client Version: //p') hold
for program in containerd iptables; do command -v $program >/dev/null || echo "lacks $program"; done
${hasPlugins} || echo 'lacks the CNI plugins'`,
          ),
    ),
    reader.ask(PRINT_SHORTFALL),
  ]);
  const rows = [...output.matchAll(/^(kube\w+) (?:\d+:|v)?(\d+\.\d+\.\d+)\S* (\w+)$/gm)];
  const lacking = /^lacks (.*)$/m.exec(output)?.[1];
  const obstacles: (Programs['obstacle'] | false)[] = [
    output.startsWith('unsupported') && {
      problem: 'it has neither apt nor dnf',
      hint: 'Install the programs, and set `source: path`.',
    },
    lacking !== undefined && {
      problem: `it lacks ${lacking}`,
      hint: 'Install what is missing, or set `source: package`.',
    },
    shortfall !== '' && {
      problem: `${CONTAINERD_CONFIG} has settings of your own, and ${shortfall.trim()}`,
      hint: 'Correct that and restart containerd, or move the file away and Quorate writes one.',
    },
  ];
  return {
    dir: /^dir (\/.*)$/m.exec(output)?.[1] ?? '/usr/bin',
    versions: Object.fromEntries(rows.map(([, tool, version]) => [tool, version])),
    held: rows.filter(([, , , wish]) => wish === 'hold').length === TOOLS.length,
    obstacle: obstacles.find(Boolean) || undefined,
  };
}

export async function readPlatform(reader: HostReader, version: string): Promise<Platform> {
  const output = await reader.ask(
    lines(
      sh`[ -e /sys/fs/cgroup/cgroup.controllers ] || echo cgroup-v1; echo "cpus $(nproc)"; grep MemTotal /proc/meminfo`,
      atLeast(version, NEEDS_CONTAINERD_2) && sh`containerd --version || apt-cache policy containerd`,
    ),
  );
  const numberAt = (pattern: RegExp): number => Number(pattern.exec(output)?.[1]);
  return {
    cgroupV1: output.startsWith('cgroup-v1'),
    cpus: numberAt(/^cpus (\d+)/m),
    memoryMib: Math.floor(numberAt(/^MemTotal: +(\d+)/m) / 1024),
    containerd: numberAt(/(?:^containerd \S+|Candidate:) v?(?:\d+:)?(\d+)\./m) || undefined,
  };
}
