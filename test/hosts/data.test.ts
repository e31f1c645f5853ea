import { describe, expect, test } from 'vitest';
import { useLab } from '../support/lab.js';
import { type LiveCluster, stepsOf, useLiveCluster } from '../support/live.js';
import { until } from '../support/until.js';

const lab = useLab(4);
const HOME = '/var/lib/etcd/test';
const WAL = '/var/lib/etcd/wal';

const on = async (i: number, script: string) => (await lab.on(i, script)).trim();
const everywhere = (hosts: number[], script: string) => Promise.all(hosts.map((i) => on(i, script)));
const runsIn = (i: number) => on(i, "ps -o args= -C etcd | grep -o 'data-dir=[^ ]*' | cut -d= -f2");

/** Keys that a copy made just before lacks. Gives a check that all of them, and the earlier ones, are there. */
function useKeys(live: LiveCluster) {
  let written = 0;
  return {
    async write() {
      for (const end = written + 5; written < end; written++) await live.etcdctl(['put', `/kept/${written}`, 'v']);
    },
    async check() {
      const keys = await live.etcdctl(['get', '--prefix', '--keys-only', '/kept/']);
      expect(keys.match(/\S+/g)).toHaveLength(written);
    },
  };
}

describe('the data of a sole member', () => {
  const live = useLiveCluster();
  const keys = useKeys(live);
  const file = (dataDir?: string, more = {}) => lab.spec([4], { dataDir, ...more });
  const apply = async (dataDir?: string) => {
    live.workspace.write(file(dataDir));
    const result = await live.workspace.ok('apply', '--yes', '--json');
    expect(await runsIn(4)).toBe(dataDir ?? HOME);
    await keys.check();
    return result;
  };
  const refuseWhileDown = async (edit: ReturnType<typeof file>) => {
    live.workspace.write(edit);
    const { code, json } = await live.workspace.quorate('apply', '--yes', '--json');
    expect([code, await runsIn(4)]).toEqual([3, '']);
    return json.error;
  };

  test('moves from the current data, whatever older copy is there, and the old folder is retired', async () => {
    await live.create(file());
    await on(4, `mkdir /data; cp -a ${HOME} /data/etcd`);
    await keys.write();
    const result = await live.edit(file('/data/etcd'), { pauses: true });
    expect(result.json.steps).toContainEqual(expect.objectContaining({ action: 'move-data', disruptive: true }));
    await keys.check();
    expect(await runsIn(4)).toBe('/data/etcd');
    expect(await on(4, `ls ${HOME}`)).toMatch(/^aside-\S+$/);
    expect(result.stderr).toContain(`${HOME}/aside-`);
  });

  test('moves back with the old file, and into an empty folder', async () => {
    for (const dataDir of [undefined, '/data/empty']) {
      await keys.write();
      await apply(dataDir);
    }
  });

  test('a stopped member takes the newest copy, on either side', async () => {
    await on(4, 'cp -a /data/empty /data/older');
    await keys.write();
    await on(4, 'systemctl stop etcd');
    await apply('/data/older');

    const unit = '/etc/systemd/system/etcd.service';
    const restart = 'systemctl daemon-reload; systemctl start etcd';
    await on(
      4,
      `systemctl stop etcd; cp -a /data/older /data/by-hand; sed -i s,/data/older,/data/by-hand,g ${unit}; ${restart}`,
    );
    await live.members();
    await keys.write();
    expect((await live.refuse(file('/data/older'))).message).toContain(
      'does not run on the data that is in /data/older',
    );
    await on(4, 'systemctl stop etcd');
    for (const command of ['apply', 'start']) {
      const { code, stderr } = await live.workspace.quorate(command, '--yes');
      expect([code, stderr]).toEqual([3, expect.stringContaining('changed by hand to use /data/by-hand')]);
    }
    await apply('/data/by-hand');

    await on(4, 'systemctl stop etcd; mv /data/by-hand /data/moved');
    await apply('/data/moved');
  });

  test('a move to a folder that etcd cannot use is taken back', async () => {
    const walled = { runtime: { type: 'systemd', directives: { InaccessiblePaths: '/data/walled' } } };
    await on(4, 'mkdir /data/walled');
    await live.edit(file('/data/moved', walled), { pauses: true });
    const database = () => on(4, 'stat -c %i /data/moved/member/snap/db');
    const original = await database();
    const { json } = await live.edit(file('/data/walled/etcd', walled), { exit: 1, pauses: true });
    expect(json.error.message).toContain('It is back in its former data directory');
    expect(await runsIn(4)).toBe('/data/moved');
    expect(await database(), 'the old disk needs no room for a second copy').toBe(original);
    await keys.check();
  });

  test('the copy of a killed run keeps the lock, however long it takes', async () => {
    const slowCp = `#!/bin/sh
case $* in *aside-moving*) touch /run/copying; for _ in $(seq 300); do [ -e /run/copying ] || break; sleep 1; done ;; esac
exec /bin/cp "$@"`;
    await lab.on(4, 'cat >/usr/local/bin/cp; chmod +x /usr/local/bin/cp', slowCp);
    live.workspace.write(file('/data/slow'));
    const run = live.workspace.spawn('apply', '--yes');
    await until('the copy', () => on(4, 'ls /run/copying').catch(() => ''));
    run.kill('SIGKILL');
    await run.result;
    expect(await refuseWhileDown(file('/data/slow'))).toMatchObject({ code: 'locked' });
    await on(4, 'rm /run/copying /usr/local/bin/cp');
    await apply('/data/slow');
  });

  test("other programs' files stay where they are, and links into the old folder do no harm", async () => {
    await on(4, 'mkdir -p /srv/shared/www /srv/linked; cp -a /data/slow/member /srv/shared; touch /data/slow/notes');
    expect((await live.refuse(file('/srv/shared'))).message).toContain("not etcd's, such as /srv/shared/www");
    await on(4, 'ln -s /data/slow/member /srv/linked/member; mkdir /disk /mnt/a; mount --bind /disk /mnt/a');
    await apply('/srv/linked');
    expect(await on(4, 'ls /data/slow')).toMatch(/^aside-\S+\nnotes$/);
  });

  test('a member leaves a disk that is read-only, and one that is not mounted only if allowed to', async () => {
    await apply('/mnt/a/etcd');
    await on(4, 'systemctl stop etcd; mount -o remount,ro,bind /mnt/a');
    expect((await apply('/srv/rescued')).stderr).toContain('/mnt/a/etcd cannot be changed');
    await on(4, 'mount -o remount,rw,bind /mnt/a');
    await apply('/mnt/a/etcd');

    await on(4, 'systemctl stop etcd; cp -a /mnt/a/etcd /srv/copy; umount /mnt/a');
    expect((await refuseWhileDown(file('/srv/copy'))).hint).toContain('--allow discard');
    const { stderr, stdout } = await live.workspace.ok('apply', '--yes', '--allow', 'discard');
    expect(stdout + stderr).toContain('Nothing is mounted on /mnt/a');
    await keys.check();
  });

  test('a log that was moved by hand is found, and never set aside', async () => {
    const logIn = (path: string) => file('/srv/copy', { options: { 'wal-dir': path } });
    await live.edit(logIn('/srv/wal1'), { pauses: true });
    await on(4, 'systemctl stop etcd; mv /srv/wal1 /srv/wal2');
    expect((await refuseWhileDown(logIn('/srv/wal2'))).hint).toContain('move it back to /srv/wal1');
    await on(4, 'mv /srv/wal2 /srv/copy/member/wal');
    await apply('/srv/copy');
  });

  test('memory is refused however it is reached, unless the file says volatile', async () => {
    await on(4, 'mkdir /mnt/fast; mount -t tmpfs tmpfs /mnt/fast; ln -s /var/tmp /mnt/scratch');
    for (const edit of [file('/mnt/fast/etcd'), file('/srv/copy', { options: { 'wal-dir': '/mnt/scratch/wal' } })])
      expect(await live.refuse(edit)).toMatchObject({
        code: 'volatile',
        hint: expect.stringContaining('volatile: true'),
      });
    await on(4, 'mount -o remount,size=20m /mnt/fast');
    const tight = await live.refuse(file('/mnt/fast/etcd', { volatile: true }));
    expect(tight.message).toMatch(/\/mnt\/fast on \S+ has 20.0 MiB free/);

    const wal = '/srv/copy/member/wal';
    await on(4, `mv ${wal} /srv/real; ln -s /srv/real/*.wal /mnt/fast/; ln -s /mnt/fast ${wal}`);
    expect(await live.refuse(file('/srv/copy'))).toMatchObject({ code: 'volatile' });
  });

  test('destroy names the copies that moves have left', async () => {
    const { stderr } = await live.workspace.ok('destroy', '--delete-data', '--yes');
    expect(stderr).toMatch(/stays in \/data\/slow\/aside-/);
    await lab.reset(4);
  });
});

describe('the data of three members', () => {
  const live = useLiveCluster();
  const keys = useKeys(live);
  const HOSTS = [1, 2, 3];
  const file = (dataDir?: string, hosts = HOSTS, options = {}) => lab.spec(hosts, { dataDir, options });
  let ids: string[];

  test('moves one member at a time, past older copies', async () => {
    await live.create(file());
    ids = await live.ids();
    await everywhere(HOSTS, `mkdir -p /disk /data; mount --bind /disk /data; cp -a ${HOME} /data/etcd`);
    await keys.write();
    const result = await live.edit(file('/data/etcd'));
    expect(stepsOf(result, 'move-data', 'remove-member').sort()).toEqual(HOSTS.map((i) => `move-data etcd0${i}`));
    await keys.check();
    expect(await Promise.all(HOSTS.map(runsIn))).toEqual(HOSTS.map(() => '/data/etcd'));
  });

  test('a disk that is not mounted is named, and its member stays', async () => {
    await live.elect('etcd01');
    await on(3, 'systemctl stop etcd; umount /data');
    const error = await live.refuse(file('/data/etcd'), '--allow', 'remove');
    expect(error).toMatchObject({ code: 'not-mounted', message: expect.stringContaining('mounted on /data on') });
    const { json } = await live.workspace.quorate('doctor', '--json');
    expect(json.findings[0]).toMatchObject({ member: 'etcd03', message: error.message, advice: error.hint });
    expect((await live.workspace.quorate('start', 'etcd03', '--yes')).code).toBe(3);

    await on(3, "mount --bind /disk /data; echo '/dev/vdb /srv/next/ ext4 nofail 0 2' >>/etc/fstab");
    expect((await live.refuse(file('/srv/next/etcd'), '--allow', 'remove')).message).toContain(
      'mounted on /srv/next on',
    );
    await live.edit(file('/data/etcd'));
  });

  test('a folder under another name is the same folder', async () => {
    await everywhere(HOSTS, `ln -s /data /srv/link; ln -s /var/lib/etcd /srv/logs`);
    await live.edit(file('/srv/link/etcd', HOSTS, { 'wal-dir': WAL }));
    await live.edit(file('/disk/etcd', HOSTS, { 'wal-dir': '/srv/logs/wal' }));
    expect(await everywhere(HOSTS, `ls ${WAL} | grep -c aside || :`)).toEqual(['0', '0', '0']);
    await keys.check();
  });

  test('three stopped members move with their logs, whether they were copied or moved', async () => {
    await live.workspace.ok('stop', '--yes');
    await everywhere(HOSTS, `cp -a /disk/etcd /srv/etcd`);
    await on(1, 'rm -r /disk/etcd');
    await everywhere(HOSTS, `cp -a ${WAL} /srv/wal`);
    await on(1, `rm -r ${WAL}`);
    live.workspace.write(file('/srv/etcd', HOSTS, { 'wal-dir': '/srv/wal' }));
    await live.workspace.ok('apply', '--yes');
    await keys.write();
    await live.edit(file('/disk/etcd'));
    await keys.check();
    expect(await live.ids()).toEqual(ids);
  });

  test('a clone of a host is refused by name, and joins once its data is gone', async () => {
    const archive = await on(3, 'tar -cz /disk/etcd/member /var/lib/quorate /etc/quorate 2>/dev/null | base64');
    await lab.on(4, 'base64 -d | tar -xzC /', archive);
    const error = await live.refuse(file('/disk/etcd', [1, 2, 3, 4]));
    expect(error).toMatchObject({
      code: 'cloned-data',
      message: expect.stringMatching(/175\.104 is a clone.* of etcd03/),
    });
    await on(4, 'mv /disk/etcd /disk/clone');
    await live.edit(file('/disk/etcd', [1, 2, 3, 4]));
    expect(await live.ids()).toEqual(expect.arrayContaining(ids));
    expect(await live.names()).toHaveLength(4);
  });
});
