// etcd starts with values under which it cannot serve. These are the ranges in which it can.
import { DAY, MINUTE, SECOND } from '../../util/time.js';
import type { OptionProblem } from './rules.js';
import { OPTIONS } from './table.js';
import { millisecondsOf } from './values.js';

/** In the option's own unit, and in milliseconds for a duration. */
type Bound = [limit: number, written: string, otherwise: string];

interface Range {
  least?: Bound;
  most?: Bound;
  /** etcd reads 0 as "the default" or "off", and a negative quota as none. */
  zeroIsSpecial?: boolean;
}

const NO_LEADER = 'a short delay on a disk or the network unseats the leader';
const NO_TIME = 'the members do little else';
const TERABYTE = 1024 ** 4;

const PERIODIC_CHECK: Range = { least: [SECOND, '1s', NO_TIME], zeroIsSpecial: true };

/** By the name without `experimental-`. */
const RANGES = new Map<string, Range>(
  Object.entries({
    'heartbeat-interval': { least: [10, '10ms', NO_TIME] },
    'election-timeout': { least: [100, '100ms', NO_LEADER] },
    'max-request-bytes': {
      least: [1024, '1KiB', 'ordinary writes are rejected'],
      most: [TERABYTE, '1TiB', "etcd's arithmetic can overflow, and reject every write"],
    },
    'max-txn-ops': { least: [1, '1', 'every transaction is rejected'] },
    'max-concurrent-streams': {
      least: [16, '16', "a client's watches and leases leave it no stream to write on"],
      zeroIsSpecial: true,
    },
    'quota-backend-bytes': {
      least: [1024 ** 2, '1MiB', 'a few writes fill the database'],
      most: [TERABYTE, '1TiB', 'etcd may be unable to map its database into memory'],
      zeroIsSpecial: true,
    },
    'backend-batch-interval': {
      least: [1, '1ms', NO_TIME],
      most: [MINUTE, '1m', 'the database file, and so every snapshot, falls far behind'],
      zeroIsSpecial: true,
    },
    'auto-compaction-retention': {
      least: [SECOND, '1s', 'a revision is gone before a client can watch from it'],
      most: [36_500 * DAY, '876000h', "etcd's arithmetic can overflow"],
      zeroIsSpecial: true,
    },
    'compaction-sleep-interval': { most: [MINUTE, '1m', 'compacting cannot keep up, and the database fills'] },
    'grpc-keepalive-timeout': { least: [100, '100ms', 'a short delay disconnects a client'], zeroIsSpecial: true },
    'bcrypt-cost': { most: [15, '15', 'checking a password takes longer than clients wait'] },
    'auth-token-ttl': { most: [2 ** 31, `${2 ** 31}`, "etcd's arithmetic can overflow, and end every login at once"] },
    'corrupt-check-time': PERIODIC_CHECK,
    'compact-hash-check-time': PERIODIC_CHECK,
    'downgrade-check-time': PERIODIC_CHECK,
  }),
);

/** The values that etcd accepts, but with which clients cannot write or members cannot keep a leader. */
export function checkWorkable(options: Readonly<Record<string, string>>): OptionProblem[] {
  return Object.entries(options).flatMap(([option, text]) => {
    const { least, most, zeroIsSpecial } = RANGES.get(option.replace(/^experimental-/, '')) ?? {};
    const amount = amountOf(option, text, options);
    const beyond = (side: string, [, written, otherwise]: Bound, verb: string): OptionProblem => ({
      option,
      message: `${option} must be at ${side} ${written}, or ${otherwise}`,
      hint: `${verb} it, or remove it for the default.`,
    });
    if (zeroIsSpecial && amount <= 0) return [];
    if (least && amount < least[0]) return beyond('least', least, 'Raise');
    return most && amount > most[0] ? beyond('most', most, 'Lower') : [];
  });
}

/** NaN, which no bound refuses, for a count of revisions. */
function amountOf(option: string, text: string, options: Readonly<Record<string, string>>): number {
  const kind = OPTIONS.get(option)?.type.kind;
  if (kind === 'retention' && options['auto-compaction-mode'] === 'revision') return Number.NaN;
  if (kind === 'retention' && /^\d+$/.test(text)) return Number(text) * 60 * MINUTE;
  return kind === 'integer' ? Number(text) : millisecondsOf(text);
}
