import type { Facts } from '../model/facts.js';
import { describeLink } from '../model/links.js';
import { OPEN_THE_PORT } from '../plan/checks/links.js';
import type { Change } from '../plan/goal.js';
import { failure, QuorateError } from '../util/errors.js';

/** Why a member that a change has waited for, and that answers reads, fails its peers or its clients. */
export function failedTrial({ stages }: Change, facts: Facts): QuorateError | undefined {
  const awaited = stages.flat().flatMap((step) => (step.action === 'wait' ? step.nodes : []));
  const node = facts.nodes.find(({ id, fault, healthy }) => awaited.includes(id) && fault && !healthy);
  if (!node) return undefined;
  const hint = 'Correct the file or the firewall, and apply again.';
  return failure('member-failed', `${node.name} is up, but does not serve: ${node.fault}`, hint);
}

/** A member that hears from no peer logs only its time-outs, so the links are looked at for it. */
export function withLinks(error: QuorateError, { brokenLinks }: Facts): QuorateError {
  const [link] = brokenLinks.filter((own) => own.side === 'peer' && own.cause !== 'rejected');
  if (error.code !== 'member-failed' || !link || error.message.includes(`${link.from} cannot reach`)) return error;
  return new QuorateError(error.kind, error.code, `${error.message}\n${describeLink(link)}`, OPEN_THE_PORT);
}
