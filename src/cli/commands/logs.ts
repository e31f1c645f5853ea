import { serviceAt } from '../../apply/perform/service.js';
import { foreignLogs } from '../../foreign/logs.js';
import type { MemberInstance } from '../../model/facts.js';
import { machineOf } from '../../model/queries.js';
import { RealWorld } from '../../operations/real-world.js';
import { checkMemberNames } from '../../plan/members/start-stop.js';
import { isExternal } from '../../spec/types.js';
import { failure } from '../../util/errors.js';
import type { Script } from '../../util/shell.js';
import { absenceError } from '../failure.js';
import { type Globals, readSpec } from '../globals.js';
import { printable, printJson } from '../output.js';

export async function logs(globals: Globals, member: string, { lines }: { lines: number }): Promise<void> {
  const spec = await readSpec(globals);
  const clientsAndProxies = spec.etcd.clientsAndProxies.filter(({ name, mode }) => mode && name === member);
  checkMemberNames(spec, clientsAndProxies.length > 0 ? [] : [member]);
  const alone = {
    ...spec,
    etcd: { ...spec.etcd, members: spec.etcd.members.filter(({ name }) => name === member), clientsAndProxies },
  };
  const log = await RealWorld.use(alone, async (world) => {
    const facts = await world.observer.observe({ filesOnly: true });
    const [absent] = [...facts.absent, ...facts.absentClientsAndProxies];
    if (absent) throw absenceError(absent);
    const node = facts.clientsAndProxies[0] ?? facts.nodes.find(({ declared }) => declared);
    const script = node && logScript(node, clientsAndProxies.length > 0, lines);
    if (!node || !script) throw failure('not-found', `${member} has never been started`, 'Run `quorate apply`.');
    return world.hosts.get(machineOf(facts, node).host).run(script, { purpose: 'read the log' });
  });
  if (globals.json) printJson({ member, lines: log.split('\n').slice(0, -1) });
  else process.stdout.write(printable(log));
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
