// A new member needs only etcd to start. Its tools follow while etcd makes us wait: for the first election, or for the
// five seconds between two joins. Should the run end before that, the next one installs them like anything missing.

import type { Facts } from '../../model/facts.js';
import { type DeclaredNode, declaredNodes, entryOf } from '../../model/queries.js';
import { onNode } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import { uniqueBy } from '../../util/data.js';

export function getsServerAhead(facts: Facts, node: DeclaredNode): boolean {
  return node.declared.offer.serverInstalled !== undefined && !node.process && !entryOf(facts, node);
}

export function lacksOnlyTools({ declared: { offer } }: DeclaredNode): boolean {
  return offer.serverInstalled === true && !offer.installed;
}

export function installLateTools(facts: Facts): Step[] {
  const lacking = declaredNodes(facts).filter(lacksOnlyTools);
  return uniqueBy(lacking, ({ machine, declared }) => `${machine} ${declared.offer.program}`).map((node) => ({
    ...onNode(node),
    action: 'install',
    part: 'tools',
  }));
}
