import { randomBytes } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { Client, type Connection } from './client.js';
import { until } from './until.js';

const PACE_MS = 100;
const MAX_TICKS = 24_000;
const WRITE_TIMEOUT_MS = 2000;
const READ_TIMEOUT_MS = 5000;
const REST_AFTER_FAILURE_MS = 200;
const MAX_IN_FLIGHT_PER_ENDPOINT = 10;

export interface Writes {
  acknowledged: string[];
  /** The longest time without an acknowledgement, from the first one until the writer stopped. */
  longestPauseMs: number;
}

interface Target {
  client: Client;
  inFlight: number;
  restsUntil: number;
}

/** Writes until the test ends. Resolves once the cluster has acknowledged a write. */
export async function startWriter(...connections: Connection[]): Promise<Writer> {
  const writer = new Writer(connections);
  onTestFinished(() => void writer.stop());
  await writer.progress(1);
  return writer;
}

/**
 * Writes numbered keys, each its own value, to every endpoint in turn. No write waits for the one before,
 * so a pause is the cluster's, not that of a client stuck on one lost request.
 */
export class Writer {
  private readonly prefix = `/writer/${randomBytes(4).toString('hex')}/`;
  private readonly timer: NodeJS.Timeout;
  private readonly acknowledged: string[] = [];
  private targets: Target[] = [];
  private ticks = 0;
  private lastAcknowledgedAt?: number;
  private longestPauseMs = 0;
  private lastFailure?: Error;
  private writes?: Writes;

  constructor(
    private connections: Connection[],
    paceMs = PACE_MS,
  ) {
    this.timer = setInterval(() => this.tick(), paceMs);
    this.use(...connections);
  }

  /** Moves to other endpoints or credentials. With several connections, whichever works is used. */
  use(...connections: Connection[]) {
    for (const { client } of this.targets) client.close();
    this.connections = connections;
    this.targets = clientsOf(connections).map((client) => ({ client, inFlight: 0, restsUntil: 0 }));
  }

  /** The key that was acknowledged last. */
  get newest(): string | undefined {
    return this.acknowledged.at(-1);
  }

  /** Waits for further acknowledgements. */
  async progress(count = 10) {
    const wanted = this.acknowledged.length + count;
    await until(`${count} acknowledged writes`, () => {
      if (this.acknowledged.length >= wanted) return true;
      throw this.lastFailure;
    });
  }

  stop(): Writes {
    if (this.writes) return this.writes;
    clearInterval(this.timer);
    this.endPause();
    for (const { client } of this.targets) client.close();
    this.writes = { acknowledged: [...this.acknowledged], longestPauseMs: Math.round(this.longestPauseMs) };
    return this.writes;
  }

  /** Sees that writes still go through, stops, prints the longest pause, and fails if an acknowledged key is gone. */
  async verify(...connections: Connection[]): Promise<Writes> {
    if (connections.length > 0) this.use(...connections);
    if (!this.writes) await this.progress();
    const writes = this.stop();
    const summary = `${writes.acknowledged.length} writes, longest pause ${writes.longestPauseMs} ms`;
    process.stdout.write(`${expect.getState().currentTestName}: ${summary}\n`);
    expect(await missingKeys(writes.acknowledged, ...this.connections), 'acknowledged, but lost').toEqual([]);
    return writes;
  }

  private tick() {
    if (++this.ticks >= MAX_TICKS) this.stop();
    const now = performance.now();
    const ready = this.targets.filter((each) => each.restsUntil <= now && each.inFlight < MAX_IN_FLIGHT_PER_ENDPOINT);
    const target = ready[this.ticks % ready.length];
    if (target && !this.writes) void this.write(target, this.prefix + String(this.ticks).padStart(6, '0'));
  }

  private async write(target: Target, key: string) {
    target.inFlight++;
    try {
      await target.client.put(key, key, WRITE_TIMEOUT_MS);
      this.acknowledged.push(key);
      this.endPause();
    } catch (error) {
      this.lastFailure = error as Error;
      target.restsUntil = performance.now() + REST_AFTER_FAILURE_MS;
    } finally {
      target.inFlight--;
    }
  }

  private endPause() {
    const now = performance.now();
    this.longestPauseMs = Math.max(this.longestPauseMs, now - (this.lastAcknowledgedAt ?? now));
    this.lastAcknowledgedAt = now;
  }
}

/** Those of a writer's keys that the cluster does not give back. */
export async function missingKeys(keys: string[], ...connections: Connection[]): Promise<string[]> {
  const clients = clientsOf(connections);
  const read = (client: Client) => client.range('/writer/', '/writer0', READ_TIMEOUT_MS);
  try {
    const stored = await until('a member to give the keys back', () => Promise.any(clients.map(read)));
    return keys.filter((key) => stored.get(key) !== key);
  } finally {
    for (const client of clients) client.close();
  }
}

export function clientsOf(connections: Connection[]): Client[] {
  return connections.flatMap((connection) => connection.endpoints.map((endpoint) => new Client(endpoint, connection)));
}
