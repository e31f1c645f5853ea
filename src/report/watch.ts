import type { Facts } from '../model/facts.js';
import type { Observer } from '../observe/observer.js';

type Observing = Pick<Observer, 'observe'>;

/**
 * A way to look again and again. An observer gives up on a host for good, so a new one tries it on the side, and takes
 * over when it is done: waiting for a dead host must not hold up the news of the others.
 */
export function watcherOf(newObserver: () => Observing): () => Promise<Facts> {
  let observer = newObserver();
  let retrying = false;

  async function retryHosts(): Promise<void> {
    retrying = true;
    const next = newObserver();
    // A lasting error comes up again in the next look.
    await next.observe().catch(() => {});
    observer = next;
    retrying = false;
  }

  return async () => {
    const facts = await observer.observe();
    if (!retrying && [facts.absent, facts.absentClientsAndProxies, facts.kubernetes?.absent ?? []].flat().length > 0)
      void retryHosts();
    return facts;
  };
}
