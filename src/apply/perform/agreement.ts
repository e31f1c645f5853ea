import type { Agreement } from '../../model/facts.js';
import { votersOf, votingNodes } from '../../model/queries.js';
import { compareData } from '../../observe/agreement.js';
import type { Context } from './context.js';

/** Whose data agrees at this moment. */
export function agreementIn({ facts, endpoint }: Pick<Context, 'facts' | 'endpoint'>): Promise<Agreement> {
  return compareData(votingNodes(facts), votersOf(facts).length, endpoint);
}
