import { atLeast } from '../version.js';
import { DEFAULT_ELECTION_MS, DEFAULT_HEARTBEAT_MS } from './in-force.js';
import { OPTIONS } from './table.js';
import { itemsOf } from './values.js';

export interface OptionProblem {
  option: string;
  message: string;
  hint: string;
}

type Options = Readonly<Record<string, string>>;

interface Rule {
  /** The rule is skipped while one of these has an error of its own. */
  reads: string[];
  check: (options: Options, version: string | undefined) => OptionProblem | undefined;
}

const timing: Rule = {
  reads: ['heartbeat-interval', 'election-timeout'],
  check: (options) => {
    const heartbeat = Number(options['heartbeat-interval'] ?? DEFAULT_HEARTBEAT_MS);
    const election = Number(options['election-timeout'] ?? DEFAULT_ELECTION_MS);
    if (election >= 5 * heartbeat) return undefined;
    const shown = (name: string, value: number): string =>
      `${name} (${value} ms${name in options ? '' : ' by default'})`;
    return {
      option: 'election-timeout' in options ? 'election-timeout' : 'heartbeat-interval',
      message: `${shown('election-timeout', election)} must be at least 5 times ${shown('heartbeat-interval', heartbeat)}`,
      hint: `Raise election-timeout to ${5 * heartbeat} or more, or lower heartbeat-interval. Ten times is usual.`,
    };
  },
};

const wholeHours: Rule = {
  reads: ['auto-compaction-retention'],
  check: ({ 'auto-compaction-retention': retention = '0' }, version) =>
    version && !atLeast(version, '3.3') && !/^\d+$/.test(retention)
      ? {
          option: 'auto-compaction-retention',
          message: `auto-compaction-retention must be a number of hours in etcd ${version}`,
          hint: 'Set it under `options` without a unit, as in 1, or to 0 to keep all history.',
        }
      : undefined,
};

const [CHECKPOINT, PERSIST] = ['experimental-enable-lease-checkpoint', 'experimental-enable-lease-checkpoint-persist'];

/** Each of the two is set by its old flag, by its gate, or with all the gates that are in alpha. */
const leaseCheckpoints: Rule = {
  reads: [CHECKPOINT, PERSIST, 'feature-gates'],
  check: (options) => {
    const gates = new Map(itemsOf(options['feature-gates'] ?? '').map((entry) => entry.split('=') as [string, string]));
    const isOn = (flag: string, gate: string): boolean =>
      (options[flag] ?? gates.get(gate) ?? gates.get('AllAlpha')) === 'true';
    if (!isOn(PERSIST, 'LeaseCheckpointPersist') || isOn(CHECKPOINT, 'LeaseCheckpoint')) return undefined;
    const hint = 'Set both to true.';
    return PERSIST in options
      ? { option: PERSIST, message: `${PERSIST} needs ${CHECKPOINT}`, hint }
      : { option: 'feature-gates', message: 'the feature gate LeaseCheckpointPersist needs LeaseCheckpoint', hint };
  },
};

/** `option` is wrong whenever `applies` holds for its value and the other's, which is empty when not set. */
function conflict(
  [option, other]: [string, string],
  applies: (value: string, otherValue: string) => boolean,
  problem: string,
  hint: string,
): Rule {
  return {
    reads: [option, other],
    check: (options) => {
      const value = options[option];
      return value && applies(value, options[other] ?? '')
        ? { option, message: `${option} ${problem}`, hint }
        : undefined;
    },
  };
}

function retiredValue(option: string, value: string, removed: string): Rule {
  return {
    reads: [option],
    check: (options, version) =>
      options[option] === value && version && atLeast(version, removed)
        ? { option, message: `${option}: ${value} was removed in etcd ${removed}`, hint: 'Remove the option.' }
        : undefined,
  };
}

function isLogFile(output: string): boolean {
  return !['default', 'stdout', 'stderr', 'systemd/journal'].includes(output);
}

const logFiles: Rule = {
  reads: ['log-outputs', 'logger'],
  check: ({ 'log-outputs': outputs = '', logger }, version) =>
    version && !atLeast(version, '3.5') && logger !== 'zap' && itemsOf(outputs).some((output) => output.startsWith('/'))
      ? {
          option: 'log-outputs',
          message: `etcd ${version} logs to a file only with the logger zap`,
          hint: 'Add the option `logger: zap`.',
        }
      : undefined,
};

function oldAndNewNames(): Rule[] {
  return [...OPTIONS].flatMap(([name, { successor, gate }]) => {
    const keep = `Remove ${name}, which is the older spelling.`;
    if (gate) {
      const setsGate = (_: string, gates: string): boolean =>
        itemsOf(gates).some((entry) => entry.startsWith(`${gate}=`));
      return conflict([name, 'feature-gates'], setsGate, `and the feature gate ${gate} cannot both be set`, keep);
    }
    if (!successor || name !== `experimental-${successor}`) return [];
    return conflict([name, successor], (_, newer) => newer !== '', `and ${successor} cannot both be set`, keep);
  });
}

const RULES: Rule[] = [
  timing,
  wholeHours,
  conflict(
    ['auto-compaction-retention', 'auto-compaction-mode'],
    (retention, mode) => mode === 'revision' && !/^\d+$/.test(retention),
    'must be a number of revisions when auto-compaction-mode is revision',
    'Write a whole number, or set `auto-compaction-mode: periodic` to keep a span of time.',
  ),
  conflict(
    ['tls-min-version', 'tls-max-version'],
    (min, max) => max !== '' && min > max,
    'is above tls-max-version',
    'Lower the minimum, or remove the maximum.',
  ),
  conflict(
    ['cipher-suites', 'tls-min-version'],
    (_, min) => min === 'TLS1.3',
    'cannot be chosen when only TLS 1.3 is allowed',
    'Remove cipher-suites, or set `tls-min-version: TLS1.2`.',
  ),
  conflict(
    ['peer-cert-allowed-cn', 'peer-cert-allowed-hostname'],
    (_, hostnames) => hostnames !== '',
    'and peer-cert-allowed-hostname cannot both be set',
    'Keep one of them.',
  ),
  conflict(
    ['enable-v2', 'v2-deprecation'],
    (enabled, stage) => enabled === 'true' && stage !== '' && stage !== 'not-yet',
    'needs `v2-deprecation: not-yet`',
    'Remove one of the two.',
  ),
  conflict(
    ['enable-log-rotation', 'log-outputs'],
    (enabled, outputs) => enabled === 'true' && itemsOf(outputs).filter(isLogFile).length !== 1,
    'needs exactly one file in log-outputs',
    'Name a file there, or leave rotation to the init system.',
  ),
  conflict(
    ['log-outputs', 'log-outputs'],
    (outputs) => itemsOf(outputs).length > 1 && itemsOf(outputs).includes('default'),
    'cannot combine "default" with other outputs',
    'Write stderr in its place.',
  ),
  logFiles,
  leaseCheckpoints,
  retiredValue('logger', 'capnslog', '3.5'),
  retiredValue('v2-deprecation', 'not-yet', '3.6'),
  ...oldAndNewNames(),
];

/** The combinations that etcd refuses at start-up, or would misread. */
export function checkRules(options: Options, version: string | undefined, faulty: Set<string>): OptionProblem[] {
  return RULES.filter(({ reads }) => !reads.some((name) => faulty.has(name))).flatMap(
    ({ check }) => check(options, version) ?? [],
  );
}
