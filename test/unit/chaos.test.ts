import { describe, expect, test } from 'vitest';
import { unexplainedLosses } from '../chaos/blame.js';
import { endOf, type Fault, roundsOf } from '../chaos/rounds.js';
import { differences } from '../chaos/shape.js';

describe('who is to blame for a lost quorum', () => {
  const url = (host: string) => `https://h${host}:2380`;
  /** Each word of `history` lists the hosts, of three, that are down in one sample. */
  function blamed(history: string, ...faults: Fault[]): string[] {
    const samples = history
      .split(' ')
      .map((down) => ({ voters: [...'123'].map(url), down: [...down.replace('-', '')].map(url) }));
    return unexplainedLosses(samples, faults, (host) => `h${host}`).map((loss) => loss.slice(0, 2));
  }
  const crash = (host: number, after: number): Fault => ({ kind: 'crash', host, after });

  test('nobody, in a roll', () => expect(blamed('- 1 - 2 - 3 -')).toEqual([]));

  test('Quorate, if two restarts overlap', () => expect(blamed('- 1 12 2 -')).toEqual(['h1', 'h2']));

  test('Quorate, if it stops a voter although a host was down beforehand', () => {
    expect(blamed('3 13 3', crash(3, 0))).toEqual(['h1']);
  });

  test('a crash during the run, for the restart in hand and no further one', () => {
    expect(blamed('1 13 13 3', crash(3, 1))).toEqual([]);
    expect(blamed('1 13 3 23 3', crash(3, 1))).toEqual(['h1', 'h2']);
    expect(blamed('1 13 3 13 3', crash(3, 1))).toEqual(['h1', 'h1']);
  });

  test('the faults, where they take the majority by themselves', () => {
    expect(blamed('23 123 23', crash(2, 0), crash(3, 0))).toEqual([]);
  });

  test('never a killed run or a dropped connection', () => {
    expect(blamed('12', { kind: 'kill', after: 1 }, { kind: 'drop-ssh', host: 2, after: 1 })).toEqual(['h1', 'h2']);
  });
});

describe('the rounds of a seed', () => {
  const rounds = roundsOf(1, 300);

  test('are the same however many are asked for, and each begins where the last one ended', () => {
    expect(roundsOf(1, 20)).toEqual(rounds.slice(0, 20));
    expect(roundsOf(2, 20)).not.toEqual(rounds.slice(0, 20));
    expect(rounds.slice(1).map(({ from }) => from)).toEqual(rounds.slice(0, -1).map(endOf));
  });

  test('have every edit and every fault', () => {
    const edits = rounds.flatMap(({ from, to, command }) => command?.[0] ?? differences(from, to));
    expect([...new Set(edits.map((edit) => edit.split(' ')[0]))].sort().join(' ')).toBe(
      'broken certs clientTls dataDir hosts peerPort peerTls runtime snapshotCount version',
    );
    const kinds = rounds.flatMap(({ faults }) => faults.map(({ kind }) => kind));
    expect([...new Set(kinds)].sort().join(' ')).toBe(
      'crash cut drop-ssh fill interrupt kill one-way partition unmount',
    );
    expect(new Set(rounds.map(({ to }) => to.hosts.length))).toEqual(new Set([1, 2, 3, 4, 5]));
    expect(rounds.some(({ copied }) => copied)).toBe(true);
  });
});
