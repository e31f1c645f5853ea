import { expect, test } from 'vitest';
import { isVolatilePath } from '../../src/spec/checks/volatile.js';
import { environment } from './import-samples.js';
import { imported } from './import-support.js';
import { complaintsOf, errorsOf, fileWith, membersOf } from './spec-support.js';

const HAZARDS = [
  { dataDir: '/run/etcd' },
  { dataDir: '/srv/..//tmp/etcd/' },
  { options: { 'wal-dir': '/run/etcd-wal' } },
  { extraOptions: { 'wal-dir': '/dev/shm/wal' } },
  { options: { 'unsafe-no-fsync': 'yes' } },
  { extraOptions: { 'unsafe-no-fsync': 'T' } },
];

test('a path is judged by whole names, once it is normalised', () => {
  const volatile = `/run /var/run/etcd /var/lock/e /tmp/e /var/tmp/e /dev/shm/e /var/cache/etcd //tmp/./e /srv/../run/e
    /private/tmp/e /private/var/tmp/e /var/folders/xy/T/e /Library/Caches/e`.split(/\s+/);
  const lasting = ['/var/lib/etcd', '/runtime/etcd', '/tmpfiles', '/data/tmp/etcd', '/tmp/../srv/etcd', 'tmp/e', ''];
  expect([...volatile, ...lasting].filter(isVolatilePath)).toEqual(volatile);
});

test.each(HAZARDS)('%j needs volatile, except under process and external', (hazard) => {
  expect(complaintsOf(fileWith(hazard))).toEqual([expect.stringContaining('or set `volatile: true`')]);
  expect(membersOf(fileWith({ ...hazard, volatile: true }))[0]?.volatile).toBe(true);
  for (const runtime of ['process', 'external']) expect(complaintsOf(fileWith({ ...hazard, runtime }))).toEqual([]);
});

test('each member answers for itself, and the error is on the line that sets the folder', () => {
  const text = `name: prod
etcd:
  version: 3.5.16
  volatile: true
  members:
    a: { host: 10.0.0.1, dataDir: /run/a }
    b: { host: 10.0.0.2, volatile: false, options: { unsafe-no-fsync: false } }
    c:
      host: 10.0.0.3
      volatile: false
      options: { wal-dir: /run/c }
`;
  expect(errorsOf(text)).toMatchObject([
    { line: 11, message: 'wal-dir "/run/c" is in memory, or in a folder that the system cleans' },
  ]);
});

test('the environment is no way round', () => {
  const env = { ETCD_UNSAFE_NO_FSYNC: 'true', ETCD_WAL_DIR: '/run/wal', ETCD_DATA_DIR: '/run/etcd' };
  expect(complaintsOf(fileWith({ runtime: { type: 'systemd', env } }))).toEqual(
    Object.keys(env).map((name) => expect.stringContaining(`"${name}" shadows etcd's flag`)),
  );
});

test.each(['DATA_DIR=/tmp/etcd', 'WAL_DIR=/run/wal', 'UNSAFE_NO_FSYNC=1'])('import says volatile for %s', (line) => {
  const { etcd, remarks } = imported(environment('a', `ETCD_${line}`));
  expect(etcd.volatile).toBe(true);
  expect(remarks).toContainEqual(expect.stringContaining('so the file says `volatile: true`'));
  expect(imported(environment('a')).etcd.volatile).toBeUndefined();
});
