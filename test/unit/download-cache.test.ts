import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { expect, test, vi } from 'vitest';
import { cachedPrograms } from '../../src/sources/download/cache.js';
import { run, start } from '../support/run.js';
import { until } from '../support/until.js';
import type { Workspace } from '../support/workspace.js';
import {
  ARCHIVE,
  enterWorkspace,
  failureOf,
  fakeEtcd,
  listen,
  mirrorHandler,
  releaseArchive,
  serve,
} from './sources-support.js';

async function etcdFrom(mirror: string): Promise<string> {
  const bundle = { archive: new URL(`${mirror}/${ARCHIVE}`), checksum: new URL(`${mirror}/SHA256SUMS`) };
  const [etcd] = await cachedPrograms(bundle, () => {});
  return etcd?.path ?? '';
}

async function setUp() {
  const workspace = enterWorkspace();
  const handler = mirrorHandler(await releaseArchive());
  return { workspace, handler, mirror: await serve(handler) };
}

/** Node's arguments for a process that does what `etcdFrom` does. */
async function fetcher(workspace: Workspace, mirror: string): Promise<string[]> {
  const contents = `
    import { cachedPrograms } from '../../src/sources/download/cache.js';
    const bundle = { archive: new URL('${mirror}/${ARCHIVE}'), checksum: new URL('${mirror}/SHA256SUMS') };
    await cachedPrograms(bundle, console.error);`;
  const outfile = workspace.path('fetch.mjs');
  await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    bundle: true,
    platform: 'node',
    format: 'esm',
    outfile,
  });
  return [outfile];
}

test('downloads once, and a warm cache needs no network even after it is copied', async () => {
  const { workspace, handler, mirror } = await setUp();
  await Promise.all([etcdFrom(mirror), etcdFrom(mirror), etcdFrom(mirror)]);
  cpSync(workspace.path('cache'), workspace.path('copied'), { recursive: true });
  vi.stubEnv('XDG_CACHE_HOME', workspace.path('copied'));
  await etcdFrom(mirror);
  expect(handler).toHaveBeenCalledTimes(2);
});

test('processes share one download', async () => {
  const { workspace, handler, mirror } = await setUp();
  const args = await fetcher(workspace, mirror);
  const results = await Promise.all([1, 2, 3].map(() => run(process.execPath, args)));
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(handler).toHaveBeenCalledTimes(2);
  expect(readdirSync(workspace.path('cache/quorate/binaries'))).toHaveLength(1);
});

test('a killed process does not hold up the next', async () => {
  const { workspace, handler, mirror } = await setUp();
  handler.mockImplementationOnce(() => {});
  const doomed = start(process.execPath, await fetcher(workspace, mirror));
  await until('its request', () => handler.mock.calls.length > 0);
  doomed.kill('SIGKILL');
  await doomed.result;
  expect(readFileSync(await etcdFrom(mirror), 'utf8')).toBe(fakeEtcd('3.5.16'));
});

test.each<[string, (etcd: string) => void]>([
  ['an altered program', (etcd) => writeFileSync(etcd, fakeEtcd('3.5.61'))],
  ['a lost program', (etcd) => rmSync(`${etcd}utl`)],
  ['a garbled manifest', (etcd) => writeFileSync(join(dirname(etcd), 'manifest.json'), 'null')],
])('%s is fetched again', async (_, damage) => {
  const { handler, mirror } = await setUp();
  damage(await etcdFrom(mirror));
  expect(readFileSync(await etcdFrom(mirror), 'utf8')).toBe(fakeEtcd('3.5.16'));
  expect(handler).toHaveBeenCalledTimes(4);
});

test('one mirror never answers for another', async () => {
  const { mirror } = await setUp();
  await etcdFrom(await serve(mirrorHandler(await releaseArchive('impostor'))));
  expect(readFileSync(await etcdFrom(mirror), 'utf8')).toBe(fakeEtcd('3.5.16'));
});

test('a cache that cannot be written is named', async () => {
  const { workspace, mirror } = await setUp();
  vi.stubEnv('XDG_CACHE_HOME', workspace.write('', 'a-file'));
  expect((await failureOf(etcdFrom(mirror))).code).toBe('cache-unwritable');
});

test.each(['directly', 'through a proxy'])('HTTPS works %s, and only with a trusted certificate', async (route) => {
  const { workspace, handler } = await setUp();
  await workspace.shell(
    'openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=mirror -addext subjectAltName=IP:127.0.0.1',
  );
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(workspace.path(name)));
  const mirror = new URL(`https://${await listen(createTlsServer({ key, cert }, handler))}`);
  const tunnels: unknown[] = [];
  const proxy = createServer().on('connect', ({ url }, client) => {
    tunnels.push(url);
    const server = connect(Number(mirror.port), mirror.hostname).on('error', () => {});
    client.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(server).pipe(client);
  });
  if (route !== 'directly') vi.stubEnv('HTTPS_PROXY', `http://${await listen(proxy)}`);

  expect((await failureOf(etcdFrom(mirror.origin))).hint).toContain('NODE_EXTRA_CA_CERTS');
  vi.stubEnv('NODE_EXTRA_CA_CERTS', workspace.path('cert'));
  expect(await run(process.execPath, await fetcher(workspace, mirror.origin))).toMatchObject({ code: 0 });
  expect(tunnels).toEqual(route === 'directly' ? [] : Array(3).fill(mirror.host));
});
