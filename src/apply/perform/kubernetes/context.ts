import { writeFile } from '../../../host/files.js';
import type { Host } from '../../../host/host.js';
import type { Addons } from '../../../kubeadm/addons.js';
import { CONFIG_MAP, defineKubeadm, defineKubectl, inputOf } from '../../../kubeadm/tools.js';
import type { KubeFacts, KubeNode, NodeObject } from '../../../model/kubernetes/facts.js';
import { controlSum, NODE_SUM } from '../../../model/kubernetes/paths.js';
import { isLeaver, nodeAt, recordOf } from '../../../model/kubernetes/queries.js';
import { type NodeRecord, nodeRecordPath } from '../../../model/kubernetes/record.js';
import type { ControlSettings, Published } from '../../../model/kubernetes/settings.js';
import type { Pod } from '../../../model/kubernetes/workloads.js';
import { whyNotAllPresent } from '../../../model/queries.js';
import { PRINT_NODES, parseNodes } from '../../../observe/kubernetes/api.js';
import { parsePods, printPods } from '../../../observe/kubernetes/workloads.js';
import type { Registration } from '../../../render/kubernetes/kubeadm-config.js';
import type { KubernetesSpec } from '../../../spec/kubernetes/types.js';
import { failure } from '../../../util/errors.js';
import { lines, type Script, sh } from '../../../util/shell.js';
import { MINUTE } from '../../../util/time.js';
import type { Context } from '../context.js';
import { store } from '../records.js';

/** For kubeadm and package managers, which may have images or packages to download. */
export const LONG = 30 * MINUTE;

/** One node's host, with `kubeadm` at hand, and `kubectl` if it is a control plane. */
export class Workbench {
  private readonly host: Host;
  /** As last written, since one step may record several things. */
  private record: NodeRecord;

  constructor(
    context: Context,
    readonly node: KubeNode,
    private readonly control: ControlSettings | undefined = node.record?.control,
  ) {
    this.host = context.host(node.site);
    this.record = recordOf(node);
  }

  run(purpose: string, script: Script, timeoutMs?: number): Promise<string> {
    return this.host.run(this.withTools(script), { purpose, timeoutMs });
  }

  /** The objects reach the script's standard input, and no file or argument. */
  feed(purpose: string, script: Script, objects: object[]): Promise<string> {
    return this.host.run(this.withTools(script), { purpose, timeoutMs: 10 * MINUTE, input: inputOf(objects) });
  }

  /** A root-only file that is gone when the script ends. */
  scratch(files: Record<string, string>): Script {
    const paths = Object.keys(files).map((name) => this.scratchPath(name));
    return lines(
      sh`forget() { rm -f ${paths}; }; trap forget EXIT`,
      ...Object.entries(files).map(([name, content]) =>
        writeFile({ path: this.scratchPath(name), content, mode: '600' }),
      ),
    );
  }

  scratchPath(name: string): string {
    return `${this.node.site.layout.run}/${name}.yaml`;
  }

  recording(change: Partial<NodeRecord>): Script {
    const { layout } = this.node.site;
    this.record = { ...this.record, ...change };
    return store(layout, nodeRecordPath(layout), this.record);
  }

  /** Records settings that have worked, each with the checksum of the files that they gave. */
  async recordWorking(purpose: string, change: Partial<NodeRecord>, afterwards?: Script): Promise<void> {
    const checksum = async (script: Script): Promise<string> => (await this.run('look at its files', script)).trim();
    const sums = {
      ...('node' in change && { nodeSum: change.node && (await checksum(NODE_SUM)) }),
      ...('control' in change && { controlSum: change.control && (await checksum(controlSum(change.control))) }),
    };
    await this.run(purpose, lines(this.recording({ ...change, ...sums }), afterwards));
  }

  async nodes(): Promise<NodeObject[]> {
    return parseNodes(await this.run('list the nodes', PRINT_NODES)) ?? [];
  }

  /** Nothing while the API does not answer. With no node, the pods of all. */
  async pods(node?: string): Promise<Pod[] | undefined> {
    return parsePods(await this.run('list the pods', sh`${printPods(node)} || :`));
  }

  private withTools(script: Script): Script {
    return lines(defineKubeadm(this.node.dir), this.control && defineKubectl(this.node.dir, this.control), script);
  }
}

export function kubeOf({ facts }: Context): KubeFacts {
  if (!facts.kubernetes) throw new Error('a step needs the facts of Kubernetes');
  return facts.kubernetes;
}

export function specOf({ spec }: Context): KubernetesSpec {
  if (!spec.kubernetes) throw new Error('a step needs the kubernetes section');
  return spec.kubernetes;
}

export function benchAt(context: Context, step: { machine: string }, control?: ControlSettings): Workbench {
  return new Workbench(context, nodeAt(kubeOf(context), step), control);
}

/** A control plane that was seen to serve; facts that are only predicted would also name those still joining. */
export function findApi(context: Context, except?: KubeNode): Workbench | undefined {
  const serving = kubeOf(context).nodes.filter(
    ({ site, control, record }) => control?.serving && record?.controlSum && site.id !== except?.site.id,
  );
  const node = serving.find((candidate) => !isLeaver(candidate)) ?? serving[0];
  return node && new Workbench(context, node);
}

export function apiOf(context: Context): Workbench {
  const bench = findApi(context);
  if (!bench) throw failure('no-api', 'no API server is serving', 'See `quorate status`, and apply again.');
  return bench;
}

/** Notes in the cluster what it has been given. */
export function publishing(published: { [Key in keyof Published]: Published[Key] | '' }): Script {
  const entries = Object.entries(published).map(([key, value]) => [
    key,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  const data = JSON.stringify({ data: Object.fromEntries(entries) });
  return sh`note() { printf %s ${data} | kubectl -n kube-system patch configmap ${CONFIG_MAP} --type merge --patch-file /dev/stdin >/dev/null; }
note 2>/dev/null || { kubectl -n kube-system create configmap ${CONFIG_MAP} >/dev/null; note; }`;
}

export function addonsOf({ addons }: Context): Addons {
  if (!addons) throw new Error('a step needs the kubernetes section');
  return addons;
}

export function registrationOf(context: Context, { name, declared }: KubeNode): Registration {
  // kubeadm asks every member for its version, and a quorum is enough.
  const unheard = whyNotAllPresent(context.facts) ? ['ExternalEtcdVersion'] : [];
  return { name, taints: declared?.taints ?? [], ignore: [...specOf(context).ignorePreflightErrors, ...unheard] };
}
