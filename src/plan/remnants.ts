// Empty members' hosts are a new cluster only if no other host remembers an old one.
import { listed, union } from '../data.js';
import { refusal } from '../errors.js';
import type { Facts } from '../observe/facts.js';
import type { Spec } from '../spec/types.js';
import type { Goal } from './step.js';

export const RESTORE_OR_CREATE =
  'Bring the data back with `quorate snapshot restore`. To start again empty, run `quorate apply --allow create`.';

function isVacant({ cluster, absent }: Facts): boolean {
  return !cluster && absent.length === 0;
}

/** Says which hosts show that the cluster existed. A kit or a node is only ever set up beside a quorum. */
export function remnantsOf(facts: Facts): string | undefined {
  if (!isVacant(facts)) return undefined;
  const hosts = union(
    facts.machines.filter(({ kits }) => kits.length > 0).map(({ host }) => host.name),
    (facts.kubernetes?.nodes ?? []).filter(({ record }) => record?.joined).map(({ site }) => site.host.name),
  );
  if (hosts.length === 0) return undefined;
  return `the members' hosts are empty, but ${listed(hosts)} still ${hosts.length === 1 ? 'shows' : 'show'} that the cluster existed`;
}

/** Says which hosts might, and could not be looked at. */
export function doubtOf(facts: Facts): string | undefined {
  if (!isVacant(facts)) return undefined;
  const nodes = facts.kubernetes?.absent.filter(({ declared }) => declared) ?? [];
  const hosts = union([...facts.absentGuests, ...nodes].map(({ host }) => host));
  if (hosts.length === 0) return undefined;
  return `${listed(hosts)} cannot be reached, and may show that the cluster existed`;
}

/** The goal, short of founding a cluster where there may have been one. */
export function unlessItExisted(goal: Goal): Goal {
  return {
    ...goal,
    check(spec: Spec, facts: Facts): void {
      goal.check(spec, facts);
      const remnants = remnantsOf(facts);
      if (remnants) throw refusal('once-existed', remnants, RESTORE_OR_CREATE);
    },
    planners: goal.planners.map((planner) => (spec, facts) => (doubtOf(facts) ? [] : planner(spec, facts))),
    warnings(spec: Spec, facts: Facts): string[] {
      const doubt = doubtOf(facts);
      const own = doubt ? [`No cluster is created, since ${doubt}. If it is new, pass --allow create.`] : [];
      return [...own, ...(goal.warnings?.(spec, facts) ?? [])];
    },
  };
}
