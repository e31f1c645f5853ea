import { dissentOf } from '../../model/agreement.js';
import type { Agreement, Facts } from '../../model/facts.js';
import { isDeclared, votingNodes } from '../../model/queries.js';
import type { Spec } from '../../spec/types.js';
import { listed } from '../../util/data.js';
import { refusal } from '../../util/errors.js';

export const REPLACE_DISSENTER =
  'See `quorate doctor`. Stop the member that is wrong, move its data directory aside, and run `quorate apply --allow remove` with the others still in the file.';

/** Good data is not given up while data that differs from it stays. */
export function checkMayLeave(agreement: Agreement, leavers: string[]): void {
  const { differing, majority } = agreement;
  const sound = leavers.filter((name) => !majority || !differing.includes(name));
  if (sound.length === 0 || differing.every((name) => leavers.includes(name))) return;
  throw refusal('data-differs', `will not remove ${listed(sound)}: ${dissentOf(agreement)}`, REPLACE_DISSENTER);
}

export function checkLeavers(_: Spec, facts: Facts): void {
  const voters = votingNodes(facts).filter(({ healthy }) => healthy);
  const leavers = voters.filter((node) => !isDeclared(node)).map(({ name }) => name);
  if (facts.agreement) checkMayLeave(facts.agreement, leavers);
}
