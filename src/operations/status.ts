import type { Facts } from '../model/facts.js';
import { Observer } from '../observe/observer.js';
import { statusOf } from '../report/status.js';
import type { Status } from '../report/types.js';
import { watcherOf } from '../report/watch.js';
import type { Spec } from '../spec/types.js';
import { sleep } from '../util/time.js';
import { RealWorld } from './real-world.js';

export function readStatus(spec: Spec): Promise<Status> {
  return RealWorld.use(spec, async (world) => statusOf(spec, await world.observeAll()));
}

export interface StatusWatcher {
  show(status: Status, now: number): void;
  /** Called as soon as the watch ends, while the connections are still closing. */
  close(): void;
}

/** Looks again after each `pause`, in milliseconds, until the signal. */
export function watchStatus(
  spec: Spec,
  watcher: StatusWatcher,
  { pause, signal }: { pause: number; signal: AbortSignal },
): Promise<void> {
  const stopped = new Promise<void>((resolve) => signal.addEventListener('abort', () => resolve()));

  return RealWorld.use(spec, async (world) => {
    const look = watcherOf(() => {
      const [etcd, nodes] = [new Observer(spec, world.hosts, world.keyring), world.newKubeObserver()];
      const withNodes = async (facts: Facts): Promise<Facts> => ({
        ...facts,
        kubernetes: spec.kubernetes && (await nodes.observe(facts)),
      });
      return { observe: () => etcd.observe({ thorough: true }).then(withNodes) };
    });
    async function keepLooking(): Promise<void> {
      while (!signal.aborted) {
        const facts = await look();
        // Ctrl-C also ends the connections, which is no news of the hosts.
        if (!signal.aborted) watcher.show(statusOf(spec, facts), facts.now);
        await sleep(pause);
      }
    }
    await Promise.race([keepLooking(), stopped]).finally(() => watcher.close());
  });
}
