import { same } from '../data.js';
import { refusal } from '../errors.js';
import type { Settings } from '../etcd/settings.js';
import type { Facts, Node } from '../observe/facts.js';
import { describeLink, linkBetween } from '../observe/link-facts.js';
import type { Spec } from '../spec/types.js';
import { type DeclaredNode, votingNodes } from './view.js';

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
export function whyUnreachable(facts: Facts, node: Node, { peer, client }: Settings): string | undefined {
  const mayCure = (cause: string): boolean =>
    cause === 'rejected' || (cause !== 'silent' && !same(peer.listen, node.settings?.peer.listen));
  const link = votingNodes(facts)
    .filter((other) => other !== node && other.healthy)
    .flatMap((other) => [peer, client].flatMap((port) => linkBetween(facts.brokenLinks, other, node, port) ?? []))
    .find(({ cause }) => !mayCure(cause));
  return link && describeLink(link);
}

/** The links as they should be once a member has new settings or certificates: only a firewall's silence lasts. */
export function withLinksRenewed(facts: Facts, { name }: Node): Facts {
  const brokenLinks = facts.brokenLinks.filter(
    ({ from, to, cause }) => !((cause === 'rejected' && from === name) || (cause !== 'silent' && to === name)),
  );
  return { ...facts, brokenLinks };
}
