import type { Facts } from '../../model/facts.js';
import { declaredNodes, entryOf, hasQuorum, isDeclared, NO_QUORUM, votingNodes } from '../../model/queries.js';
import { listed } from '../../util/data.js';

/** That there is no quorum, with the cause and the way out where the file has turned away from stopped members' data. */
export function explainNoQuorum(facts: Facts): string | undefined {
  if (hasQuorum(facts)) return undefined;
  const stranded = votingNodes(facts).filter((node) => !isDeclared(node) && !node.process);
  if (stranded.length === 0) return NO_QUORUM;
  const places = stranded.map(({ name, host, dataDir }) => `${name} has its data in ${dataDir} on ${host}`);
  const repointed = stranded.every(({ machine }) =>
    declaredNodes(facts).some((node) => node.machine === machine && !entryOf(facts, node)),
  );
  const back = repointed ? 'Set dataDir back' : 'Put that host and dataDir back in the file';
  return `${NO_QUORUM}: ${listed(places)}, which the file no longer names. ${back} and apply, and make this edit once the cluster runs. To start empty instead, run \`quorate destroy --delete-data\` first`;
}
