import { newestRoster } from '../../model/cluster.js';
import type { Facts } from '../../model/facts.js';
import { absentMembers, hasQuorum } from '../../model/queries.js';
import type { Spec } from '../../spec/types.js';
import { listed } from '../../util/data.js';
import { refusal } from '../../util/errors.js';

export function checkNothingUnfinished(_: Spec, facts: Facts): void {
  checkNoRestore(facts);
  const { member } = newestRoster(facts.machines)?.recovering ?? {};
  if (member === undefined || hasQuorum(facts)) return;
  throw refusal(
    'recovering',
    `a recovery from ${member} was begun and not finished`,
    `Run \`quorate recover --from ${member}\` again, with the same --lost, or recover from another survivor.`,
  );
}

/** Until it has stopped the members, a restore has changed nothing that matters, and can simply be dropped. */
export function checkNoRestore(facts: Facts): void {
  const passed = newestRoster(facts.machines)?.restore;
  const intents = facts.nodes.flatMap(({ record }) => record?.restoring ?? []);
  const intent = intents.find(({ token }) => token === passed || !facts.cluster);
  if (!intent || hasQuorum(facts)) return;
  throw refusal(
    'restoring',
    `a restore of the snapshot ${intent.sha256.slice(0, 12)} was begun and not finished`,
    'Run the same `quorate snapshot restore` again, or one with another snapshot.',
  );
}

/** A survivor that may have been made a cluster of one would tell the others that they are removed, and they would exit. */
export function checkNoSuspect(facts: Facts): void {
  const { member } = newestRoster(facts.machines)?.recovering ?? {};
  if (member === undefined) return;
  throw refusal(
    'recovering',
    `a recovery from ${member} was cut short, and its data may no longer fit the cluster's`,
    'Run `quorate apply`, which settles that first.',
  );
}

/** A member that is only out of reach may still be serving, so the operator has to say that it is lost. */
export function checkLost(facts: Facts, lost: string[]): void {
  const unaccounted = absentMembers(facts).filter(({ member }) => !lost.includes(member));
  const [first] = unaccounted;
  if (!first) return;
  const names = unaccounted.map(({ member }) => member);
  throw refusal(
    'unreachable',
    `${listed(names)} may still be running: ${first.message}`,
    `Bring the hosts back, or make sure that they are off and pass --lost ${names.join(' ')}.`,
  );
}
