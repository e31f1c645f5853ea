import { EtcdClient, type Hash } from '../etcd/client.js';
import type { Endpoint } from '../etcd/dial.js';
import type { Agreement, MemberInstance } from '../model/facts.js';
import { groupBy } from '../util/data.js';
import { messageOf } from '../util/errors.js';
import { MINUTE, sleep } from '../util/time.js';

/** Hashing reads the whole database. */
export const HASH_TIMEOUT = 2 * MINUTE;
/** Members apply a compaction at slightly different times, and differ for that long. */
const SECOND_THOUGHTS = { tries: 3, everyMs: 300 };

type Ask = <T>(node: MemberInstance, work: (client: EtcdClient) => Promise<T>) => Promise<T>;

/** Compares the data of the voters that answer. `voters` counts all that the cluster has. */
export async function compareData(
  nodes: MemberInstance[],
  voters: number,
  endpointOf: (node: MemberInstance) => Promise<Endpoint>,
): Promise<Agreement> {
  const ask: Ask = async (node, work) => EtcdClient.use(await endpointOf(node), HASH_TIMEOUT, work);
  const healthy = nodes.filter((node) => node.healthy);
  const asked = healthy.length > 0 ? healthy : nodes.filter(({ status }) => status);
  for (let tries = 1; ; tries++) {
    const camps = asked.length > 1 ? await campsOf(asked, ask) : [asked.map(({ name }) => name)];
    const [largest = [], ...rest] = camps.sort((a, b) => b.length - a.length);
    const majority = largest.length > voters / 2;
    if (rest.length === 0) return { agreeing: largest, differing: [], majority };
    if (tries >= SECOND_THOUGHTS.tries)
      return { agreeing: majority ? largest : [], differing: (majority ? rest : camps).flat(), majority };
    await sleep(SECOND_THOUGHTS.everyMs);
  }
}

/** The members' names, grouped by what they hold. One that cannot tell, as etcd 3.2 cannot, is left out. */
async function campsOf(nodes: MemberInstance[], ask: Ask): Promise<string[][]> {
  const onEach = async <T>(work: (client: EtcdClient) => Promise<T>): Promise<Map<string, T>> => {
    const answers = await Promise.allSettled(nodes.map(async (node) => [node.name, await ask(node, work)] as const));
    return new Map(answers.flatMap((answer) => (answer.status === 'fulfilled' ? [answer.value] : [])));
  };
  const inStep = nodes.every(({ healthy }) => healthy);
  const revisionOf = async (client: EtcdClient): Promise<number> => {
    if (inStep) await client.linearizableRead();
    return (await client.status()).revision;
  };
  // After a linearizable read, a sound member has all that any other sound one had before.
  const [before, after] = [await onEach(revisionOf), await onEach(revisionOf)];
  const revision = inStep ? median([...before.values()]) : Math.min(...before.values());
  const ceiling = inStep ? median([...after.values()]) : Number.POSITIVE_INFINITY;
  const numbered = await onEach((client) => hashAt(client, revision));
  // At a revision that was just compacted, a member gives a hash from before, or none. "The latest" has no such catch.
  const alike = [...numbered.values()].every((hash, _, [first]) => hash && hash.compacted === first?.compacted);
  const hashes = [...(alike ? numbered : await onEach((client) => client.hash(0)))];
  const compacted = median(hashes.map(([, hash]) => hash?.compacted ?? 0));
  const keyOf = ([name, hash]: [string, Hash | undefined]): string =>
    (before.get(name) ?? 0) > ceiling ? `${name} is ahead` : `${hash?.revision} ${hash?.hash}`;
  const comparable = hashes.filter(([, hash]) => hash?.compacted === compacted);
  return [...groupBy(comparable, keyOf).values()].map((camp) => camp.map(([name]) => name));
}

/** The highest value that most have reached. */
function median(values: number[]): number {
  return values.sort((a, b) => b - a)[Math.floor(values.length / 2)] ?? 0;
}

/** Nothing for a revision that is compacted. A member that has not reached it gives its latest, and so stands apart. */
function hashAt(client: EtcdClient, revision: number): Promise<Hash | undefined> {
  return client.hash(revision).catch((error: unknown) => {
    if (messageOf(error).includes('future revision')) return client.hash(0);
    if (messageOf(error).includes('compacted')) return undefined;
    throw error;
  });
}
