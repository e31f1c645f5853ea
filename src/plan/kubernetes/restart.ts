import type { Facts } from '../../model/facts.js';
import { downOn, type JoinedNode, joinedNodes } from '../../model/kubernetes/queries.js';
import { hasQuorum, NO_QUORUM } from '../../model/queries.js';
import type { Spec } from '../../spec/types.js';
import { onSite } from '../../steps/kubernetes/place.js';
import type { Step } from '../../steps/step.js';
import { refusal } from '../../util/errors.js';
import { checkCreated } from '../checks/ownership.js';
import type { Change, Intent } from '../goal.js';
import { restart } from '../members/start-stop.js';
import { isDue } from '../store/upkeep.js';
import { type KubeContext, plannerOf } from './context.js';

/** Restarts these members, and then these nodes. Like theirs, it leaves edits to the file for `apply`. */
export function restartNodes(nodes: string[], members: string[]): Intent {
  const chosen = ({ kubernetes }: Facts): JoinedNode[] =>
    (kubernetes ? joinedNodes(kubernetes) : []).filter(({ name }) => nodes.includes(name));
  function* planner({ facts }: KubeContext): Iterable<Change> {
    for (const node of chosen(facts).toSorted((a, b) => downOn(b).length - downOn(a).length)) {
      const step: Step = { ...onSite(node), action: 'restart-node' };
      if (isDue(facts, step)) yield { stages: [[step]] };
    }
  }
  return (spec, initial) => {
    const ofMembers = members.length > 0 ? restart(members)(spec, initial) : undefined;
    return {
      check(_: Spec, facts: Facts): void {
        (ofMembers?.check ?? checkCreated)(spec, facts);
        if (!hasQuorum(initial) && !ofMembers) throw refusal('no-quorum', NO_QUORUM, 'See `quorate doctor`.');
        for (const node of facts.kubernetes?.nodes.filter(({ declared }) => nodes.includes(declared?.name ?? '')) ??
          []) {
          const own = chosen(facts).find(({ site }) => site.id === node.site.id);
          if (!own)
            throw refusal('not-a-member', `${node.declared?.name} has not joined yet`, 'Run `quorate apply` first.');
          if (own.record.upgrading)
            throw refusal('unfinished', `the upgrade of ${own.name} is unfinished`, 'Run `quorate apply` first.');
        }
      },
      planners: [...(ofMembers?.planners ?? []), plannerOf(planner)],
      members: [...members, ...nodes],
      readsKubernetes: 'nodes',
    };
  };
}
