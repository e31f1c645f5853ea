import { lacksQuorum, type Sample } from '../support/quorum-watch.js';
import { type Fault, RESILIENT } from './rounds.js';

/** The faults that can take a host's member out of the cluster. */
export function disabling(faults: Fault[]) {
  return faults.flatMap((fault) => ('host' in fault && !['drop-ssh', 'one-way'].includes(fault.kind) ? fault : []));
}

/**
 * The stops of voters on sound hosts that cost the quorum, if there were more than the faults explain. A fault that
 * takes effect during a run explains one: the stop that was decided before it could be seen.
 */
export function unexplainedLosses(samples: Sample[], faults: Fault[], addressOf: (host: number) => string): string[] {
  const afflicted = disabling(faults).map(({ host }) => addressOf(host));
  const hostOf = (url: string) => new URL(url).hostname;
  const stops: string[] = [];
  let blamed: string[] = [];
  for (const sample of samples) {
    const down = sample.down.map(hostOf);
    const stopped = down.filter((host) => !afflicted.includes(host));
    const lostAnyway = lacksQuorum({ ...sample, down: down.filter((host) => afflicted.includes(host)) });
    blamed = blamed.filter((host) => stopped.includes(host));
    if (!lacksQuorum(sample) || lostAnyway || sample.voters.length < RESILIENT) continue;
    for (const host of stopped.filter((each) => !blamed.includes(each))) {
      blamed.push(host);
      stops.push(`${host} was stopped, with ${down.join(' and ')} down of ${sample.voters.length} voters`);
    }
  }
  // A member outlives a full disk until it next needs room, which may be at any time.
  const unforeseeable = disabling(faults).filter(({ kind, after }) => after > 0 || kind === 'fill');
  return stops.length > unforeseeable.length ? stops : [];
}
