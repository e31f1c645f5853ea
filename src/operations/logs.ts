import { serviceAt } from '../apply/perform/service.js';
import { foreignLogs } from '../foreign/logs.js';
import type { MemberInstance } from '../model/facts.js';
import { machineOf } from '../model/queries.js';
import { checkMemberNames } from '../plan/members/start-stop.js';
import type { Spec } from '../spec/types.js';
import { isExternal } from '../spec/types.js';
import { failure } from '../util/errors.js';
import type { Script } from '../util/shell.js';
import { absenceError } from './absence.js';
import { RealWorld } from './real-world.js';

/** The end of a member's or proxy's log. */
export async function readLog(spec: Spec, member: string, lines: number): Promise<string> {
  const clientsAndProxies = spec.etcd.clientsAndProxies.filter(({ name, mode }) => mode && name === member);
  checkMemberNames(spec, clientsAndProxies.length > 0 ? [] : [member]);
  const alone = {
    ...spec,
    etcd: { ...spec.etcd, members: spec.etcd.members.filter(({ name }) => name === member), clientsAndProxies },
  };
  return RealWorld.use(alone, async (world) => {
    const facts = await world.observer.observe({ filesOnly: true });
    const [absent] = [...facts.absent, ...facts.absentClientsAndProxies];
    if (absent) throw absenceError(absent);
    const node = facts.clientsAndProxies[0] ?? facts.nodes.find(({ declared }) => declared);
    const script = node && logScript(node, clientsAndProxies.length > 0, lines);
    if (!node || !script) throw failure('not-found', `${member} has never been started`, 'Run `quorate apply`.');
    return world.hosts.get(machineOf(facts, node).host).run(script, { purpose: 'read the log' });
  });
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
