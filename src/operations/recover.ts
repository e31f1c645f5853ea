import { readAppliedIndex } from '../etcd/applied-index.js';
import { readerOf } from '../host/reader.js';
import type { Facts } from '../model/facts.js';
import { hasQuorum, machineOf, votingNodes } from '../model/queries.js';
import { recover } from '../plan/disaster/recover.js';
import type { Intent } from '../plan/goal.js';
import { checkMemberNames } from '../plan/members/start-stop.js';
import type { Spec } from '../spec/types.js';
import { changeCluster } from './change.js';
import type { ApplyOptions, ApplyResult, Warn } from './options.js';
import type { RealWorld } from './real-world.js';

export interface Survivor {
  name: string;
  /** Its raft index, where that could be read. */
  index: number | undefined;
  /** Whether its process answers. If not, the index is from its database file. */
  answers: boolean;
}

export interface RecoverOptions extends ApplyOptions {
  /** The survivor whose data is kept. */
  from: string;
  lost?: string[];
  /** Called before the plan is made, unless the cluster has a quorum. */
  onSurvivors: (survivors: Survivor[]) => void;
  warn: Warn;
}

export async function recoverCluster(
  spec: Spec,
  { from, lost = [], onSurvivors, warn, ...options }: RecoverOptions,
): Promise<ApplyResult> {
  checkMemberNames(spec, [from, ...lost]);
  const intend = async (world: RealWorld): Promise<Intent> => {
    const facts = await world.observe();
    if (!hasQuorum(facts)) {
      const survivors = await survivorsOf(world, facts);
      onSurvivors(survivors);
      warn(furtherAhead(survivors, from));
    }
    return recover(from, lost);
  };
  return changeCluster(spec, intend, options);
}

function survivorsOf(world: RealWorld, facts: Facts): Promise<Survivor[]> {
  const asking = votingNodes(facts).map(async (node) => {
    const reader = readerOf(world.hosts.get(machineOf(facts, node).host));
    const index = node.status?.raftIndex ?? (await readAppliedIndex(reader, node.dataDir));
    return { name: node.name, index, answers: Boolean(node.status) };
  });
  return Promise.all(asking);
}

function furtherAhead(survivors: Survivor[], from: string): string[] {
  const chosen = survivors.find(({ name }) => name === from)?.index ?? Number.POSITIVE_INFINITY;
  return survivors
    .filter(({ index = 0 }) => index > chosen)
    .map(({ name }) => `${name} is further ahead than ${from}. Consider --from ${name}.`);
}
