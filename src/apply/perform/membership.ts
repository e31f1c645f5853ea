import { EtcdClient } from '../../etcd/client.js';
import { dissentOf } from '../../model/agreement.js';
import type { MemberInstance } from '../../model/facts.js';
import type { MembershipEntry } from '../../model/member.js';
import { entryOf, isDeclared, isLeader, votingNodes } from '../../model/queries.js';
import { checkMayLeave, REPLACE_DISSENTER } from '../../plan/disaster/dissent.js';
import type { OnEntry } from '../../steps/place.js';
import type { StepOf } from '../../steps/step.js';
import { messageOf, refusal } from '../../util/errors.js';
import { MINUTE, type Persistence, retry, SECOND } from '../../util/time.js';
import { agreementIn } from './agreement.js';
import { CatchUp } from './catch-up.js';
import { type Context, siteOf } from './context.js';
import { checkServing, patienceFor } from './gate.js';
import { tryEachVoter } from './voters.js';

/** Longer than etcd's own time-out for a proposal. */
const CALL_TIMEOUT = 15 * SECOND;

/** etcd wants to have seen its peers connected for five seconds, and says no until then. */
const RECONFIGURATION_PATIENCE = 30 * SECOND;

function call<T>(node: MemberInstance, context: Context, work: (client: EtcdClient) => Promise<T>): Promise<T> {
  return context.endpoint(node).then((endpoint) => EtcdClient.use(endpoint, CALL_TIMEOUT, work));
}

/** The healthy voters, those that stay first, and the subject of the change only if there is no other. */
function advisers({ facts }: Context, peerUrl?: string): MemberInstance[] {
  const healthy = votingNodes(facts).filter((node) => node.healthy);
  const others = healthy.filter((node) => !entryOf(facts, node)?.peerUrls.includes(peerUrl ?? ''));
  const staying = others.filter((node) => node.declared?.member.state === 'running');
  return [staying, others.filter(isDeclared), others, healthy].find((nodes) => nodes.length > 0) ?? [];
}

/** Repeats `work` through one member after another. It is given the current entry, so that repeating it is harmless. */
async function reconfigure(
  { peerUrl }: Partial<OnEntry>,
  context: Context,
  attempts: { purpose: string } & Partial<Pick<Persistence, 'forMs' | 'advancedAt'>>,
  work: (client: EtcdClient, entry: MembershipEntry | undefined) => Promise<void>,
): Promise<void> {
  await tryEachVoter(
    advisers(context, peerUrl),
    { forMs: RECONFIGURATION_PATIENCE, everyMs: 100, ...attempts },
    (voter) =>
      call(voter, context, async (client) => {
        await client.linearizableRead();
        const entry = (await client.members()).find(({ peerUrls }) => peerUrls.includes(peerUrl ?? ''));
        context.checkLock();
        await work(client, entry);
      }),
  );
}

/** Every healthy voter has applied the change, so none tells a joiner, or the next look, what was true before. */
async function spread(context: Context, peerUrl: string): Promise<void> {
  const nodes = votingNodes(context.facts).filter(
    (node) => node.healthy && !entryOf(context.facts, node)?.peerUrls.includes(peerUrl),
  );
  await Promise.allSettled(nodes.map((node) => checkServing(node, context)));
}

/** A joiner gets its data from the leader. */
async function leadWithAgreedData(context: Context): Promise<void> {
  const agreement = await agreementIn(context);
  const leader = votingNodes(context.facts).find(isLeader);
  if (!leader || !agreement.differing.includes(leader.name)) return;
  const heir = votingNodes(context.facts).find(({ name }) => agreement.agreeing.includes(name))?.status?.id;
  if (!heir) throw refusal('data-differs', `will not add a member: ${dissentOf(agreement)}`, REPLACE_DISSENTER);
  context.checkLock();
  await call(leader, context, (client) => client.moveLeader(heir));
}

export async function addMember(step: StepOf<'add-member'>, context: Context): Promise<void> {
  await leadWithAgreedData(context);
  await reconfigure(step, context, { purpose: `add ${step.member}` }, async (client, entry) => {
    if (!entry) await client.addMember(step.peerUrl, step.learner);
  });
  // A sole voter that has been given a second has no quorum to read with, and nobody to lag behind.
  if (votingNodes(context.facts).length > 1) await spread(context, step.peerUrl);
}

export async function promoteMember(step: StepOf<'promote-member'>, context: Context): Promise<void> {
  const forMs = patienceFor(context.facts) + 5 * MINUTE;
  const promoted = context.facts.nodes.find((node) => entryOf(context.facts, node)?.peerUrls.includes(step.peerUrl));
  const catchUp = new CatchUp(context);
  const advancedAt =
    promoted && ((error: unknown) => catchUp.advancedAt(siteOf(context, { node: promoted.id }), error));
  await reconfigure(step, context, { purpose: `promote ${step.member}`, forMs, advancedAt }, async (client, entry) => {
    if (!entry?.learner) return;
    // A follower passes this call on without the caller's name, which the leader refuses once auth is on.
    const { leader } = await client.status();
    const node = context.facts.nodes.find(({ status }) => status && status.id === leader);
    await (node ? call(node, context, (own) => own.promoteMember(entry.id)) : client.promoteMember(entry.id));
  });
  await spread(context, step.peerUrl);
  // It learns of its promotion a moment after the others. Should it not, the next look will tell.
  const served = (node: MemberInstance): Promise<void> => call(node, context, (client) => client.linearizableRead());
  if (promoted) await retry(() => served(promoted), { forMs: 5 * SECOND, everyMs: 20 }).catch(() => {});
}

export async function updateMember(step: StepOf<'update-member'>, context: Context): Promise<void> {
  await reconfigure(step, context, { purpose: `move ${step.member}` }, async (client, entry) => {
    if (!entry) return;
    await unseat(entry, client, context);
    await client.updateMember(entry.id, step.newPeerUrl);
  });
  await spread(context, step.peerUrl);
}

export async function removeMember(step: StepOf<'remove-member'>, context: Context): Promise<void> {
  const voters = votingNodes(context.facts).filter(({ healthy }) => healthy);
  const leaver = voters.find((node) => entryOf(context.facts, node)?.peerUrls.includes(step.peerUrl));
  const leavers = voters.filter((node) => node === leaver || !isDeclared(node)).map(({ name }) => name);
  if (leaver) checkMayLeave(await agreementIn(context), leavers);
  await reconfigure(step, context, { purpose: `remove ${step.member}` }, async (client, entry) => {
    if (!entry) return;
    await unseat(entry, client, context);
    await client.removeMember(entry.id);
  });
  await spread(context, step.peerUrl);
}

/** A leader that is removed or becomes unreachable costs an election, so it hands over to the member that is asked. */
async function unseat(entry: MembershipEntry, adviser: EtcdClient, context: Context): Promise<void> {
  const { leader, id } = await adviser.status();
  const node = context.facts.nodes.find(({ status }) => status?.id === entry.id);
  if (leader !== entry.id || id === entry.id || !node) return;
  await call(node, context, (client) => client.moveLeader(id));
  await adviser.linearizableRead();
}

export async function downgrade({ series }: StepOf<'downgrade'>, context: Context): Promise<void> {
  await reconfigure(
    {},
    context,
    { purpose: series ? `downgrade to ${series}` : 'cancel the downgrade' },
    async (client) => {
      if (series === undefined) return cancelDowngrade(client);
      if ((await client.status()).downgradeTo) return;
      await client.downgrade('validate', series);
      await client.downgrade('enable', series);
    },
  );
}

/** The status of a member that is already on 3.5 does not show the downgrade, so it cannot be asked first. */
async function cancelDowngrade(client: EtcdClient): Promise<void> {
  await client.downgrade('cancel').catch((error: unknown) => {
    if (!messageOf(error).includes('no inflight downgrade job')) throw error;
  });
}
