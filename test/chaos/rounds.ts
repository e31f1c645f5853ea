// What a seed stands for. Pure, so that a campaign can begin at any of its rounds.
import { Random } from '../simulation/random.js';
import { VERSIONS } from '../support/builds.js';
import { DATA_DIRS, differences, PLAIN, RUNTIMES, type Shape, TLS_KINDS } from './shape.js';

export const HOSTS = [1, 2, 3, 4, 5];
/** With fewer members, a restart pauses the cluster by design. */
export const RESILIENT = 3;

export type Fault = {
  /** It strikes after this many lines of the run's progress; at 0, before the run. */
  after: number;
} & (
  | { kind: 'kill' | 'interrupt' }
  | { kind: 'crash' | 'cut' | 'partition' | 'one-way' | 'unmount' | 'drop-ssh'; host: number }
  | { kind: 'fill'; host: number; spareKib: number }
);

export interface Round {
  from: Shape;
  to: Shape;
  /** What runs under the faults, if not `apply`. */
  command?: string[];
  faults: Fault[];
  /** Before the run, each member's data is copied to its new folder, and the cluster goes on writing. */
  copied?: boolean;
  /** A run that fails is started again while the faults last. */
  retried?: boolean;
  /** Once the faults are healed, the file goes back to `from`. */
  takenBack?: boolean;
}

type Edit = (shape: Shape, random: Random) => Partial<Shape> | false;

const other = <T>(random: Random, all: readonly T[], ...taken: T[]) =>
  random.pick(all.filter((each) => !taken.includes(each)));

const grow: Edit = ({ hosts }, random) =>
  hosts.length < HOSTS.length && { hosts: [...hosts, other(random, HOSTS, ...hosts)].sort() };

const shrink: Edit = ({ hosts }, random) =>
  hosts.length > (random.chance(0.4) ? 1 : RESILIENT) && { hosts: hosts.toSpliced(random.below(hosts.length), 1) };

const replace: Edit = ({ hosts }, random) =>
  hosts.length < HOSTS.length && {
    hosts: hosts.with(random.below(hosts.length), other(random, HOSTS, ...hosts)).sort(),
  };

/** There is no way back to 3.4. */
const changeVersion: Edit = ({ version }) => ({ version: version === VERSIONS.v35 ? VERSIONS.newest : VERSIONS.v35 });

const changeTls: Edit = ({ clientTls, peerTls }, random) =>
  random.pick([
    { clientTls: other(random, TLS_KINDS, clientTls) },
    { peerTls: other(random, TLS_KINDS, peerTls) },
    (clientTls !== 'managed' || peerTls !== 'managed') && { clientTls: 'managed', peerTls: 'managed' },
  ]);

/** Leaning towards three members under systemd keeps the rounds short. */
const EDITS: Edit[] = [
  grow,
  (shape, random) => shape.hosts.length < RESILIENT && grow(shape, random),
  ({ dataDir }, random) => ({ dataDir: other(random, DATA_DIRS, dataDir) }),
  shrink,
  shrink,
  shrink,
  replace,
  changeVersion,
  changeTls,
  changeTls,
  ({ runtime }, random) => ({ runtime: other(random, RUNTIMES, runtime) }),
  ({ runtime }) => runtime !== 'systemd' && { runtime: 'systemd' },
  // Low counts make a member that was away need a snapshot.
  ({ snapshotCount }, random) => ({ snapshotCount: other(random, [100, 1000, 10_000], snapshotCount) }),
  ({ peerPort }, random) => (random.chance(0.5) ? { peerPort: peerPort === 2380 ? 2390 : 2380 } : { broken: true }),
];

export function roundsOf(seed: number, count: number, { containers = true } = {}): Round[] {
  const random = new Random(seed);
  const rounds: Round[] = [];
  let shape = { ...PLAIN, version: random.pick([VERSIONS.v34, VERSIONS.v34, VERSIONS.v35]) };
  while (rounds.length < count) {
    const round = randomRound(shape, random);
    if (!containers && round.to.runtime !== 'systemd') continue;
    rounds.push(round);
    shape = endOf(round);
  }
  return rounds;
}

export function endOf({ from, to, takenBack }: Round): Shape {
  return takenBack ? from : to;
}

function randomRound(from: Shape, random: Random): Round {
  const rotatesCa = [from.clientTls, from.peerTls].includes('managed') && random.chance(0.1);
  const to = rotatesCa ? from : edited(random.chance(0.15) ? edited(from, random) : from, random);
  const reversible = !rotatesCa && (from.version === to.version || from.version !== VERSIONS.v34);
  const takenBack = reversible && (to.broken || random.chance(0.3));
  const idle = !rotatesCa && differences(from, to).length === 0;
  // The cluster is found through the hosts that the file keeps.
  const lost = !to.hosts.some((host) => from.hosts.includes(host));
  if (idle || lost || (to.broken && !takenBack)) return randomRound(from, random);
  const command = rotatesCa ? ['certs', 'rotate', '--ca'] : undefined;
  const copied = from.dataDir !== to.dataDir && random.chance(0.75);
  return { from, to, command, copied, faults: randomFaults(from, to, random), retried: random.chance(0.3), takenBack };
}

function edited(shape: Shape, random: Random): Shape {
  const changes = random.pick(EDITS)(shape, random);
  return changes ? { ...shape, ...changes } : edited(shape, random);
}

function randomFaults(from: Shape, to: Shape, random: Random): Fault[] {
  const hosts = hostsOf({ from, to });
  // Early lines are likelier, since every run has those.
  const moment = () => 1 + random.below(random.pick([3, 6, 14]));
  const onHost = (host: number): Fault => {
    const kind = random.pick([
      'crash',
      'crash',
      'cut',
      'partition',
      'one-way',
      'one-way',
      'unmount',
      'fill',
      'fill',
      'drop-ssh',
    ] as const);
    // A disk fails to mount at boot, and so before the run.
    const after = kind === 'unmount' || (kind !== 'drop-ssh' && random.chance(0.2)) ? 0 : moment();
    return kind === 'fill' ? { kind, host, after, spareKib: random.pick([0, 0, 12, 30_000]) } : { kind, host, after };
  };
  const faults = random.chance(0.8) ? [onHost(random.pick(hosts))] : [];
  const [first] = faults;
  if (first && 'host' in first && random.chance(0.15) && hosts.length > 1)
    faults.push(onHost(other(random, hosts, first.host)));
  if (!first || random.chance(0.4)) {
    // The last of them, since a dead run has no further lines.
    const after = Math.max(moment(), ...faults.map((fault) => fault.after));
    faults.push({ kind: random.chance(0.8) ? 'kill' : 'interrupt', after });
  }
  return faults.sort((a, b) => a.after - b.after);
}

/** The hosts that are in the file before or after the edit. */
export function hostsOf({ from, to }: Pick<Round, 'from' | 'to'>): number[] {
  return [...new Set([...from.hosts, ...to.hosts])];
}

export function titleOf({ from, to, command, faults, copied, takenBack }: Round): string {
  const edits = [
    ...(command ? [command.join(' ')] : differences(from, to)),
    ...(copied ? ['onto old copies'] : []),
    ...(takenBack ? ['taken back'] : []),
  ];
  return `${edits.join(', ')}; ${faults.map(nameOf).join(', ')}`;
}

export function nameOf(fault: Fault): string {
  return `${fault.kind}${'host' in fault ? ` host ${fault.host}` : ''} at line ${fault.after}`;
}
