import type { Facts } from '../../model/facts.js';
import { Observer } from '../../observe/observer.js';
import { RealWorld } from '../../operations/real-world.js';
import { statusOf } from '../../report/status.js';
import { watcherOf } from '../../report/watch.js';
import type { Spec } from '../../spec/types.js';
import { SECOND, sleep } from '../../util/time.js';
import { EXIT_CODES } from '../failure.js';
import { type Globals, readSpec } from '../globals.js';
import { painterFor, print, printJson } from '../output.js';
import { formatStatus } from '../status-view.js';
import { viewFor } from '../watch-view.js';

export async function status(globals: Globals, options: { watch?: boolean; interval: number }): Promise<void> {
  const spec = await readSpec(globals);
  if (options.watch) return watch(spec, globals.json === true, options.interval * SECOND);
  const found = await RealWorld.use(spec, async (world) => statusOf(spec, await world.observeAll()));
  if (globals.json) printJson(found);
  else print(formatStatus(found, painterFor(process.stdout), process.stdout));
  if (!found.healthy) process.exitCode = EXIT_CODES.failed;
}

function watch(spec: Spec, json: boolean, pause: number): Promise<void> {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  // Its reader has gone, as `head` does.
  process.stdout.once('error', () => stop.abort());
  const stopped = new Promise<void>((resolve) => stop.signal.addEventListener('abort', () => resolve()));

  return RealWorld.use(spec, async (world) => {
    const look = watcherOf(() => {
      const [etcd, nodes] = [new Observer(spec, world.hosts, world.keyring), world.newKubeObserver()];
      const withNodes = async (facts: Facts): Promise<Facts> => ({
        ...facts,
        kubernetes: spec.kubernetes && (await nodes.observe(facts, {})),
      });
      return { observe: () => etcd.observe({ thorough: true }).then(withNodes) };
    });
    const view = viewFor(json);
    async function keepLooking(): Promise<void> {
      while (!stop.signal.aborted) {
        const facts = await look();
        // Ctrl-C also ends the connections, which is no news of the hosts.
        if (!stop.signal.aborted) view.show(statusOf(spec, facts), facts.now);
        await sleep(pause);
      }
    }
    await Promise.race([keepLooking(), stopped]).finally(() => view.close());
  });
}
