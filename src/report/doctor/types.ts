import type { Hash } from '../../etcd/client.js';
import type { Sample } from '../../etcd/metrics.js';
import type { Facts } from '../../model/facts.js';
import type { Status } from '../types.js';

export interface Finding {
  /** `unknown` is a check that could not be made. */
  severity: 'error' | 'warning' | 'unknown';
  check: string;
  /** Null where it concerns the cluster, or several members. */
  member: string | null;
  message: string;
  advice: string;
}

export interface Diagnosis {
  name: string;
  /** Whether no finding is an error. */
  healthy: boolean;
  findings: Finding[];
  /** The checks that were made in full, and found nothing. */
  passed: string[];
}

/** A value, or why there is none. */
export type Measured<T> = { value: T } | { failed: string };

export type { Hash };

/** A host's clock is between `least` and `most` milliseconds ahead of the operator's. */
export interface ClockOffset {
  least: number;
  most: number;
}

export interface FreeSpace {
  mount: string;
  bytes: number;
}

/** By member name. One that was not there to be measured is left out. */
export interface Measurements {
  metrics: Map<string, Measured<Sample[]>>;
  hashes: Map<string, Measured<Hash>>;
  clocks: Map<string, Measured<ClockOffset>>;
  disks: Map<string, Measured<FreeSpace[]>>;
}

/** All that a check sees. */
export interface Evidence extends Measurements {
  facts: Facts;
  status: Status;
}

/** What a check yields. For `unknown`, the message is the reason alone. */
export type Remark = Omit<Finding, 'check'>;

export type Check = (evidence: Evidence) => Iterable<Remark>;
