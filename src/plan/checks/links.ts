import type { Facts, MemberInstance } from '../../model/facts.js';
import { describeLink, linkBetween } from '../../model/links.js';
import { type DeclaredNode, votingNodes } from '../../model/queries.js';
import type { Settings } from '../../model/settings.js';
import type { Spec } from '../../spec/types.js';
import { same } from '../../util/data.js';
import { refusal } from '../../util/errors.js';

export const OPEN_THE_PORT = 'Let the members reach each other on that port, in both directions.';

export function checkFoundersAreLinked(_: Spec, { cluster, brokenLinks }: Facts): void {
  const link = brokenLinks.find(({ cause }) => cause === 'silent');
  if (!cluster && link) throw refusal('no-link', describeLink(link), OPEN_THE_PORT);
}

/** etcd takes in a member that only one side can dial, and two such members have no link at all. */
export function whyJoinerIsCutOff(facts: Facts, joiner: DeclaredNode): string | undefined {
  const [link] = votingNodes(facts).flatMap((voter) =>
    [
      linkBetween(facts.brokenLinks, voter, joiner, joiner.declared.member.peer),
      linkBetween(facts.brokenLinks, joiner, voter),
    ].flatMap((found) => (found && found.cause !== 'rejected' ? found : [])),
  );
  return link && describeLink(link);
}

/** Why a member would fail its trial with these settings. They may be the cure for a bad `listen` or bad TLS. */
export function whyUnreachable(facts: Facts, node: MemberInstance, { peer, client }: Settings): string | undefined {
  const mayCure = (cause: string): boolean =>
    cause === 'rejected' || (cause !== 'silent' && !same(peer.listen, node.settings?.peer.listen));
  const link = votingNodes(facts)
    .filter((other) => other !== node && other.healthy)
    .flatMap((other) => [peer, client].flatMap((port) => linkBetween(facts.brokenLinks, other, node, port) ?? []))
    .find(({ cause }) => !mayCure(cause));
  return link && describeLink(link);
}
