import { readAppliedIndex } from '../../etcd/applied-index.js';
import { readerOf } from '../../host/reader.js';
import { hasQuorum, machineOf, votingNodes } from '../../model/queries.js';
import type { RealWorld } from '../../operations/real-world.js';
import { recover as recovery } from '../../plan/disaster/recover.js';
import { checkMemberNames } from '../../plan/members/start-stop.js';
import { execute } from '../execute.js';
import { type Globals, readSpec } from '../globals.js';
import { painterFor, say, tell, warn } from '../output.js';
import { table } from '../table.js';

export async function recover(globals: Globals, { from, lost = [] }: { from: string; lost?: string[] }): Promise<void> {
  const spec = await readSpec(globals);
  checkMemberNames(spec, [from, ...lost]);
  await execute(globals, spec, async (world) => {
    await showSurvivors(world, from);
    return recovery(from, lost);
  });
  if (!process.exitCode) tell(`${from} is now the only member. Run \`quorate apply\` to take the others in again.`);
}

async function showSurvivors(world: RealWorld, from: string): Promise<void> {
  const facts = await world.observe();
  if (hasQuorum(facts)) return;
  const asking = votingNodes(facts).map(async (node) => {
    const reader = readerOf(world.hosts.get(machineOf(facts, node).host));
    return { ...node, index: node.status?.raftIndex ?? (await readAppliedIndex(reader, node.dataDir)) };
  });
  const survivors = await Promise.all(asking);
  const rows = survivors.map(({ name, index, status }) => [
    name,
    String(index ?? 'unknown'),
    status ? 'its process' : 'its database file',
  ]);
  say(`${table(['SURVIVOR', 'RAFT INDEX', 'READ FROM'], rows, painterFor(process.stderr))}\n`);
  const chosen = survivors.find(({ name }) => name === from)?.index ?? Number.POSITIVE_INFINITY;
  warn(
    survivors
      .filter(({ index = 0 }) => index > chosen)
      .map(({ name }) => `${name} is further ahead than ${from}. Consider --from ${name}.`),
  );
}
