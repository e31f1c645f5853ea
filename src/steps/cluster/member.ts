import type { Facts } from '../../model/facts.js';
import { entryOf, nodeById } from '../../model/queries.js';
import { disruptiveIf, type Impact, type Risk } from '../kind.js';
import type { OnNode } from '../place.js';

/** The impact of a step that takes a member down and brings it back. */
export function restarting({ node }: OnNode, facts: Facts): Impact[] {
  return [{ type: 'restarts-member', entry: entryOf(facts, nodeById(facts, node)) }];
}

/** The same, where etcd then starts on the member's data. */
export function launching(step: OnNode, facts: Facts): Impact[] {
  return [...restarting(step, facts), { type: 'opens-data', node: nodeById(facts, step.node), moving: false }];
}

export function stopping({ node }: OnNode, facts: Facts): Impact[] {
  return [{ type: 'stops-member', entry: entryOf(facts, nodeById(facts, node)) }];
}

/** Taking a member down is disruptive if it is a voter that runs. */
export function interrupting(step: OnNode, facts: Facts): Risk {
  const node = nodeById(facts, step.node);
  return disruptiveIf(node.process !== undefined && entryOf(facts, node)?.learner === false);
}

/** Whatever claims or starts a foreign member takes it over. */
export function adopting(risk: Risk, step: OnNode, facts: Facts): Risk {
  return nodeById(facts, step.node).foreign ? { ...risk, requires: 'adopt', mustBePlanned: true } : risk;
}
