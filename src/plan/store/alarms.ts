import type { Facts } from '../../model/facts.js';
import type { BlockedStep } from '../../model/planned.js';
import { votingNodes } from '../../model/queries.js';
import { CLUSTER } from '../../steps/place.js';
import { union } from '../../util/data.js';
import type { Intent } from '../goal.js';

const MAKE_ROOM = 'Run `quorate defrag`, or raise the option quota-backend-bytes and run `quorate apply`.';
const REPLACE =
  'Replace the member that `quorate doctor` or `etcdctl alarm list` names, if it is still there. Then run `etcdctl alarm disarm`.';
const INHERITED =
  'The data may be that of a damaged member. Restore an earlier snapshot, or check the keys and run `etcdctl alarm disarm`.';

/** An alarm is the whole cluster's, and a member that lags may still show one that was cleared. */
function alarmsIn(facts: Facts): string[] {
  return union(...votingNodes(facts).map(({ healthy, status }) => (healthy && status ? status.alarms : [])));
}

/** The same goal, which is not reached for as long as an alarm blocks writes. */
export function unlessAlarmed(intent: Intent): Intent {
  const unmet = (facts: Facts): BlockedStep[] =>
    alarmsIn(facts).map((alarm) => ({
      host: CLUSTER,
      action: 'disarm',
      summary: `clear the ${alarm} alarm`,
      disruptive: false,
      irreversible: false,
      reason: `the ${alarm} alarm is on, so the cluster refuses writes`,
      code: 'alarm',
      hint: alarm === 'NOSPACE' ? MAKE_ROOM : REPLACE,
    }));
  return (spec, initial, allow) => {
    const goal = intent(spec, initial, allow);
    const warnings: typeof goal.warnings = (_, facts) => [
      ...(goal.warnings?.(spec, facts) ?? []),
      ...alarmsIn(facts).map(
        (alarm) => `The ${alarm} alarm is on, and the cluster refuses writes until it is cleared.`,
      ),
    ];
    return { ...goal, unmet, warnings };
  };
}

/** Alarms are stored in the database, so they come back with it. */
export function inheritedAlarms(facts: Facts): string[] {
  return alarmsIn(facts).map(
    (alarm) =>
      `The ${alarm} alarm came along with the data, so the cluster refuses writes. ${alarm === 'NOSPACE' ? MAKE_ROOM : INHERITED}`,
  );
}
