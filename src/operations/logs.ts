import { serviceAt } from '../apply/perform/service.js';
import { logFilesOf, readLogFile } from '../etcd/log-file.js';
import { foreignLogs } from '../foreign/logs.js';
import type { MemberInstance } from '../model/facts.js';
import type { NodeLog } from '../model/kubernetes/logs.js';
import { machineOf } from '../model/queries.js';
import { KEEPALIVED } from '../render/kubernetes/keepalived.js';
import type { NodeSpec } from '../spec/kubernetes/types.js';
import type { Spec } from '../spec/types.js';
import { isExternal } from '../spec/types.js';
import { failure, invalid } from '../util/errors.js';
import { type Script, sh } from '../util/shell.js';
import { absenceError } from './absence.js';
import { nodeNamed, splitNames } from './names.js';
import { RealWorld } from './real-world.js';

export interface Log {
  text: string;
  /** Set where the option log-outputs sends it to a file. */
  file?: string;
}

/** The end of a member's, proxy's or node's log. A `component` is a node's. */
export async function readLog(spec: Spec, member: string, lines: number, component?: NodeLog): Promise<Log> {
  const kubeNode = nodeNamed(spec, member) ?? (component && nodeNamed(spec, `node/${member}`));
  if (kubeNode) return { text: await readNodeLog(spec, kubeNode, component ?? 'kubelet', lines) };
  if (component)
    throw invalid(
      'usage',
      `${member} is no node, and only nodes have components`,
      'Name a node, or leave --component out.',
    );
  const clientsAndProxies = spec.etcd.clientsAndProxies.filter(({ name, mode }) => mode && name === member);
  splitNames(spec, clientsAndProxies.length > 0 ? [] : [member]);
  const alone = {
    ...spec,
    etcd: { ...spec.etcd, members: spec.etcd.members.filter(({ name }) => name === member), clientsAndProxies },
  };
  return RealWorld.use(alone, async (world) => {
    const facts = await world.observer.observe({ filesOnly: true });
    const [absent] = [...facts.absent, ...facts.absentClientsAndProxies];
    if (absent) throw absenceError(absent);
    const node = facts.clientsAndProxies[0] ?? facts.nodes.find(({ declared }) => declared);
    const host = node && world.hosts.get(machineOf(facts, node).host);
    const read = async (script?: Script): Promise<string> =>
      (script && host?.run(script, { purpose: 'read the log' })) ?? '';
    const { settings } = node ?? {};
    const filed = await read(settings && readLogFile(settings, { lines }));
    if (node && settings && filed) {
      // A crash, and a refusal to start, go to standard error and not to the file.
      const [runtime, service] = node.process || node.foreign ? [] : serviceAt(node);
      const lastWords = await read(service && runtime?.logs(service, { lines, lastRun: true }));
      return { text: lastLines(filed + lastWords, lines), file: logFilesOf(settings)[0] };
    }
    const script = node && logScript(node, clientsAndProxies.length > 0, lines);
    if (!script) throw failure('not-found', `${member} has never been started`, 'Run `quorate apply`.');
    return { text: await read(script) };
  });
}

function lastLines(text: string, count: number): string {
  return text
    .split(/(?<=\n)/)
    .slice(-count)
    .join('');
}

function logScript(node: MemberInstance, isProxy: boolean, lines: number): Script | undefined {
  if (node.foreign || (node.declared && isExternal(node.declared))) {
    const script = node.foreign && foreignLogs(node.foreign, lines);
    if (script) return script;
    throw failure('not-found', `Quorate does not run ${node.name}, and cannot find its log`, 'Ask whatever runs it.');
  }
  const [runtime, service] = node.settings || isProxy ? serviceAt(node) : [];
  return service && runtime?.logs(service, { lines });
}

const UNITS: Partial<Record<NodeLog, string>> = {
  kubelet: 'kubelet',
  containerd: 'containerd',
  keepalived: KEEPALIVED,
};

/** From the host's own files, since the API may be what is down. A pod's log starts with those of its earlier containers. */
async function readNodeLog(spec: Spec, { name, host }: NodeSpec, component: NodeLog, lines: number): Promise<string> {
  const unit = UNITS[component];
  const script = unit
    ? sh`journalctl --quiet --no-pager --lines ${lines} --unit ${unit}`
    : sh`ls -tr /var/log/pods/kube-system_${component}-*/${component}/*.log 2>/dev/null | while read -r log; do tail -n ${lines} "$log"; done | tail -n ${lines} | cut -d ' ' -f 4-`;
  const log = await RealWorld.use(spec, (world) => world.hosts.get(host).run(script, { purpose: 'read the log' }));
  if (!log)
    throw failure('not-found', `${name} has no log of ${component}`, 'See `quorate status` for what runs there.');
  return log;
}
