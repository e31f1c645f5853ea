// Host scripts against stand-ins for the tools of macOS and SELinux, whose output follows their manuals.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readAddresses, readListeners, readSourceAddresses } from '../../src/host/network.js';
import { parseProcess } from '../../src/host/processes.js';
import { readerOf } from '../../src/host/reader.js';
import { relabel } from '../../src/host/selinux.js';
import { detectRuntime } from '../../src/runtimes/index.js';
import { launcher } from '../../src/runtimes/launcher.js';
import { upstart } from '../../src/runtimes/upstart.js';
import type { Script } from '../../src/util/shell.js';

const SERVICE = {
  ...{ name: 'etcd', folder: '/nowhere', description: 'etcd', program: '/bin/etcd', user: 'etcd', args: [], env: {} },
  ...{ environmentFile: '/dev/null', readable: [], writable: [], port: { address: '::1', number: 1 } },
};

/** A host with no /proc or /run, and only these tools beside a few common ones. */
function hostWith(tools: Record<string, string>) {
  const bin = mkdtempSync(join(tmpdir(), 'quorate-'));
  onTestFinished(() => rmSync(bin, { recursive: true }));
  for (const name of ['cat', 'grep', 'head', 'sed', 'tr']) {
    symlinkSync(execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim(), join(bin, name));
  }
  for (const [name, body] of Object.entries(tools)) {
    writeFileSync(join(bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  }
  const run = async ({ text }: Script) =>
    execFileSync('/bin/sh', ['-ec', text.replace(/\/(proc|run)\//g, '/nowhere/')], {
      env: { PATH: bin },
      encoding: 'utf8',
    });
  return { bin, run, reader: readerOf({ run }) };
}

const printing = (text: string) => `cat <<'END'\n${text}\nEND`;

describe('macOS', () => {
  const EN0 = `en0: flags=8863<UP,BROADCAST,SMART,RUNNING,SIMPLEX,MULTICAST> mtu 1500
\tether 3c:22:fb:00:00:01
\tinet6 fe80::1c2a:1%en0 prefixlen 64 secured scopeid 0x6
\tinet 192.0.2.7 netmask 0xffffff00 broadcast 192.0.2.255
\tinet 192.0.2.8 netmask 0xffffffff broadcast 192.0.2.8
\tstatus: active`;

  test("listeners come from netstat's table", async () => {
    const netstat = printing(`Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  192.0.2.7.50123        192.0.2.9.2380         ESTABLISHED
tcp4       0      0  127.0.0.1.2379         *.*                    LISTEN
tcp4       0      0  *.22                   *.*                    LISTEN
tcp46      0      0  *.2380                 *.*                    LISTEN
tcp6       0      0  fe80::1%lo0.631        *.*                    LISTEN
tcp6       0      0  2001:db8::7.2379       *.*                    LISTEN`);
    expect(await readListeners(hostWith({ netstat }).reader)).toEqual([
      { address: '127.0.0.1', port: 2379 },
      { address: '0.0.0.0', port: 22 },
      { address: '::', port: 2380 },
      { address: 'fe80::1', port: 631 },
      { address: '2001:db8::7', port: 2379 },
    ]);
  });

  test('addresses come from ifconfig', async () => {
    const { reader } = hostWith({ ifconfig: printing(EN0) });
    expect((await readAddresses(reader))?.sort()).toEqual(['192.0.2.7', '192.0.2.8', 'fe80::1c2a:1']);
  });

  test("connections come from the first address of the route's interface", async () => {
    const route = printing('   route to: 192.0.2.9\ndestination: 192.0.2.0\n  interface: en0\n      flags: <UP,DONE>');
    const { reader } = hostWith({ route, ifconfig: printing(EN0) });
    expect(await readSourceAddresses(reader, ['192.0.2.9', 'db2'])).toEqual(['192.0.2.7']);
  });

  test('a process is described by ps', () => {
    expect(parseProcess('\nprocess 7\n/opt/etcd --a=b\\012c é\nenvironment\nQUORATE_STAMP=abc\n')).toEqual({
      pid: '7',
      commandLine: '/opt/etcd --a=b\nc é',
      stamp: 'abc',
    });
  });
});

describe('upstart', () => {
  test('is detected by the running init', async () => {
    const { reader } = hostWith({ initctl: 'echo "init (upstart 1.12.1)"' });
    expect(await detectRuntime(reader)).toEqual({ type: 'upstart', env: {} });
    expect(await detectRuntime(hostWith({ initctl: 'exit 1' }).reader)).toBeUndefined();
  });

  test('is refused where it has no setuid', async () => {
    const { reader } = hostWith({ initctl: 'echo "init (upstart 0.6.5)"' });
    expect((await upstart.inspect(SERVICE, reader)).unavailable).toContain('takes 1.4');
  });

  test('no value adds a stanza', () => {
    const jobOf = (text: string) =>
      upstart.definition(
        { ...SERVICE, description: text, group: text, args: [text], env: { A: text } },
        { type: 'upstart', env: {} },
      )[1]?.content;
    const job = jobOf('a"\nsetuid root\\');
    expect(job).toContain('description "a\\" setuid root\\\\"\n');
    expect(job?.split('\n')).toHaveLength(jobOf('a')?.split('\n').length ?? 0);
  });
});

test('the launcher runs a program whose path looks like a variable', () => {
  const { bin } = hostWith({ 'a=b': 'printf "%s|" "$A" "$@"' });
  const { content } = launcher({ ...SERVICE, program: `${bin}/a=b`, args: ["'$x"], env: { A: 'b\nc' } });
  expect(execFileSync('sh', ['-c', content], { encoding: 'utf8' })).toBe("b\nc|'$x|");
});

describe('SELinux', () => {
  async function calls(enabled: boolean, type: string) {
    const { bin, run } = hostWith({
      selinuxenabled: `exit ${enabled ? 0 : 1}`,
      restorecon: 'echo restorecon "$@" >>"$PATH/calls"',
      chcon: 'echo chcon "$@" >>"$PATH/calls"',
      ls: `echo unconfined_u:object_r:${type}:s0 "$2"`,
    });
    writeFileSync(join(bin, 'calls'), '');
    await run(relabel(['/data', '/unit'], '/srv/etcd'));
    return execFileSync('cat', [join(bin, 'calls')], { encoding: 'utf8' });
  }

  test.each([
    ['nothing is labelled where it is disabled', false, 'var_t', ''],
    ['a program that systemd may execute keeps its label', true, 'usr_t', 'restorecon -R -i /data /unit\n'],
    ['any other gets bin_t', true, 'var_t', 'restorecon -R -i /data /unit\nchcon -t bin_t /srv/etcd\n'],
  ])('%s', async (_, enabled, type, expected) => {
    expect(await calls(enabled, type)).toBe(expected);
  });
});
