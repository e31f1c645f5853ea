import type { MemberInstance } from '../../model/facts.js';
import { failure, messageOf, QuorateError } from '../../util/errors.js';
import { type Persistence, retry } from '../../util/time.js';

interface Attempts extends Omit<Persistence, 'when'> {
  /** Completes "could not …". */
  purpose: string;
  /** Whether another try could end otherwise. */
  mayPass?: (error: unknown) => boolean;
}

/** Tries `work` through one voter after another, so it must be harmless to repeat. */
export async function tryEachVoter(
  voters: MemberInstance[],
  { purpose, mayPass = () => true, ...patience }: Attempts,
  work: (voter: MemberInstance) => Promise<void>,
): Promise<void> {
  let attempts = 0;
  const attempt = async (): Promise<void> => {
    const voter = voters[attempts++ % voters.length];
    if (!voter) throw failure('no-quorum', `could not ${purpose}: the cluster has no quorum`, 'See `quorate status`.');
    await work(voter);
  };
  try {
    await retry(attempt, { ...patience, when: (error) => !(error instanceof QuorateError) && mayPass(error) });
  } catch (error) {
    if (error instanceof QuorateError) throw error;
    const hint = messageOf(error).includes('space exceeded')
      ? 'Run `quorate defrag`, or raise the option quota-backend-bytes, then apply again.'
      : 'See `quorate status`, then apply again.';
    throw failure('etcd-refused', `could not ${purpose}: ${messageOf(error)}`, hint);
  }
}
