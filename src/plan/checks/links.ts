import type { BrokenLink, Facts, MemberInstance } from '../../model/facts.js';
import { describeLink, linkBetween } from '../../model/links.js';
import { OUTSIDE } from '../../model/outside.js';
import { type DeclaredNode, votingNodes } from '../../model/queries.js';
import type { Settings, Side } from '../../model/settings.js';
import type { SideName, Spec } from '../../spec/types.js';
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

/** Why a member would fail its trial with these settings. */
export function whyUnreachable(facts: Facts, node: MemberInstance, settings: Settings): string | undefined {
  const callers = votingNodes(facts).filter(({ healthy }) => healthy);
  const link = lastingLinkTo(facts, node, callers, settings);
  return link && describeLink(link);
}

type Ports = Record<SideName, Pick<Side, 'address' | 'port' | 'listen'>>;

/** A call to these ports that would still fail after a start with them, which may cure a bad `listen` or bad TLS. */
export function lastingLinkTo(
  { brokenLinks }: Facts,
  node: MemberInstance,
  callers: MemberInstance[],
  { peer, client }: Ports,
): BrokenLink | undefined {
  const mayCure = (cause: string): boolean =>
    cause === 'rejected' || (cause !== 'silent' && !same(peer.listen, node.settings?.peer.listen));
  const fromMembers = callers
    .filter((other) => other !== node)
    .flatMap((other) => [peer, client].flatMap((port) => linkBetween(brokenLinks, other, node, port) ?? []));
  const fromOutside = brokenLinks.filter(
    ({ machine, address, port, cause }) =>
      machine === OUTSIDE && cause === 'silent' && address === client.address && port === client.port,
  );
  return [...fromMembers, ...fromOutside].find(({ cause }) => !mayCure(cause));
}
