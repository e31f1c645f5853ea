import type { Endpoint } from '../../etcd/dial.js';
import { GrpcError } from '../../etcd/grpc.js';
import { V2Error } from '../../etcd/keys-v2.js';
import { votingNodes } from '../../model/queries.js';
import { SECOND } from '../../util/time.js';
import type { Context } from './context.js';
import { tryEachVoter } from './voters.js';

const PATIENCE = 30 * SECOND;

/** gRPC's codes for a bad argument, a denial and a full database. Another member would say the same. */
const FINAL = [3, 7, 8];

function mayPass(error: unknown): boolean {
  if (error instanceof GrpcError)
    return !FINAL.includes(error.status) || /too many requests|revision/.test(error.message);
  return !(error instanceof V2Error);
}

/** Repeats `work` through one healthy voter after another, so it must be harmless to repeat. */
export async function throughVoters(
  context: Context,
  purpose: string,
  work: (endpoint: Endpoint) => Promise<void>,
): Promise<void> {
  const voters = votingNodes(context.facts).filter(({ healthy }) => healthy);
  await tryEachVoter(voters, { purpose, forMs: PATIENCE, everyMs: 200, mayPass }, (voter) =>
    context.endpoint(voter).then(work),
  );
}

/** The look that follows every step does the comparing. */
export async function compareStore(): Promise<void> {}
