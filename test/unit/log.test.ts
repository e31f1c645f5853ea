import { expect, test } from 'vitest';
import { reasonFromLog, tellsOfDamage } from '../../src/etcd/log.js';

const INFO = '{"level":"info","msg":"closed etcd server"}';

test.each([
  ['{"level":"fatal","msg":"discovery failed","error":"bind: address already in use"}', 'bind: address already in use'],
  ['{"level":"warn","msg":"failed to verify flags","error":"bad timeout"}', 'failed to verify flags: bad timeout'],
  ['2026-01-02 03:04:05.678901 C | etcdmain: no such cipher', 'etcdmain: no such cipher'],
  ['flag provided but not defined: -nope', 'flag provided but not defined: -nope'],
  ['panic: tocommit(9) is out of range', 'panic: tocommit(9) is out of range'],
  ['etcd.service: Failed at step CHDIR spawning etcd', 'etcd.service: Failed at step CHDIR spawning etcd'],
  ['Error: the container name is in use', 'Error: the container name is in use'],
  ['docker: Error response from daemon: no space left', 'docker: Error response from daemon: no space left'],
])('finds the cause in %s', (line, reason) => {
  const later = '{"level":"warn","msg":"prober detected unhealthy status","error":"refused"}';
  expect(reasonFromLog([INFO, line, later, INFO, ''].join('\n'))).toBe(reason);
});

test('falls back on the last line, and on nothing', () => {
  expect(reasonFromLog(`first\n${INFO}\n`)).toBe('closed etcd server');
  const killed = 'etcd.service: Main process exited, code=killed, status=9/KILL';
  expect(reasonFromLog(`${killed}\netcd.service: Failed with result 'signal'.\n`)).toBe(killed);
  expect(reasonFromLog('null\n')).toBe('null');
  expect(reasonFromLog('\n')).toBeUndefined();
});

test("keeps the fields that give the cause, which Go's own line about a panic lacks", () => {
  const fields = { level: 'panic', ts: 'now', caller: 'a.go:1', msg: 'failed to open database', path: '/d/db' };
  const line = JSON.stringify({ ...fields, error: 'invalid database', ids: [1], stacktrace: 'long' });
  expect(reasonFromLog(`${line}\npanic: failed to open database\n`)).toBe(
    'failed to open database: invalid database (path: /d/db, ids: [1])',
  );
});

test('reads the console format', () => {
  const log = '2026-01-02T03:04:05.678Z\tfatal\tetcdmain/etcd.go:1\tno start\t{"error": "why"}\nlater\n';
  expect(reasonFromLog(log)).toBe('no start {"error": "why"}');
});

test('names the folder that systemd misses, and not the program', () => {
  const cause = 'etcd.service: Failed to set up mount namespacing: /var/log/etcd: No such file or directory';
  expect(reasonFromLog(`${cause}\netcd.service: Failed at step NAMESPACE spawning /opt/etcd\n`)).toBe(cause);
});

test.each([
  [true, 'walpb: crc mismatch'],
  [true, 'panic: tocommit(9) is out of range [lastIndex(3)]. Was the raft log corrupted, truncated, or lost?'],
  [true, 'failed to open database: invalid database (path: /d/member/snap/db)'],
  [true, 'failed to recover v3 backend from snapshot: failed to find database snapshot file'],
  [true, 'panic: freepages: failed to get all reachable pages'],
  [true, 'wal: file not found'],
  [false, 'failed to open database: open /d/member/snap/db: permission denied'],
  [false, 'failed to recover v3 backend from snapshot: no space left on device'],
  [false, 'failed to create WAL: read-only file system'],
  [false, 'invalid value "x" for flag -snapshot-count: parse error'],
  [false, 'invalid value "x" for flag -experimental-corrupt-check-time: parse error'],
  [false, 'failed to save incoming database snapshot: unexpected EOF'],
  [false, 'panic: runtime error: invalid memory address or nil pointer dereference'],
  [false, 'db file is flocked by another process, or taking too long (path: /d/member/snap/db)'],
])('damage is %s of: %s', (damaged, reason) => {
  expect(tellsOfDamage(reason)).toBe(damaged);
});

test('adds the error that led to a vague last word', () => {
  const cause = '{"level":"error","msg":"problem loading JWT options","error":"open /k: no such file"}';
  const last = '{"level":"fatal","msg":"discovery failed","error":"auth: invalid auth options"}';
  expect(reasonFromLog([cause, INFO, last].join('\n'))).toBe(
    'auth: invalid auth options; before that: problem loading JWT options: open /k: no such file',
  );
});
