import { readFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { proxyFor } from '../../src/sources/download/proxy.js';
import { get, redirectTarget } from '../../src/sources/download/request.js';
import { type Patience, transfer } from '../../src/sources/download/transfer.js';
import { unpack } from '../../src/sources/download/unpack.js';
import { enterWorkspace, failureOf, listen, serve, tarOf } from './sources-support.js';

function downloader() {
  const to = enterWorkspace().path('copy');
  const reports: string[] = [];
  async function download(url: string, patience: Partial<Patience> = {}) {
    const job = { from: new URL(url), to, maxBytes: 2 ** 20, report: reports.push.bind(reports), missingHint: 'Look.' };
    await transfer(job, { silenceMs: 30_000, mebibyteMs: 60_000, pausesMs: [1, 1, 1], ...patience });
    return readFileSync(to, 'utf8');
  }
  return { download, reports };
}

const basic = (login: string) => `Basic ${Buffer.from(login).toString('base64')}`;

describe('transfer', () => {
  test('gets past a busy server, a reset and a cut body', async () => {
    const { download, reports } = downloader();
    const answers: RequestListener[] = [
      (_, response) => response.writeHead(503).end(),
      (request) => request.socket.destroy(),
      (request, response) =>
        response.writeHead(200, { 'content-length': 99 }).write('a long start', () => request.socket.end()),
      (_, response) => response.end('whole'),
    ];
    expect(await download(await serve((...exchange) => answers.shift()?.(...exchange)))).toBe('whole');
    expect(reports).toHaveLength(3);
  });

  test.each([
    [404, 'download-missing', 1],
    [401, 'download-failed', 1],
    [500, 'download-failed', 4],
  ])('status %i is %s after %i attempts, and shows no secret', async (status, code, attempts) => {
    const { download, reports } = downloader();
    const handler = vi.fn<RequestListener>((_, response) => response.writeHead(status).end());
    const url = (await serve(handler)).replace('//', '//me:secret@');
    const error = await failureOf(download(`${url}/file?token=secret`));
    expect(error).toMatchObject({ code, message: expect.stringContaining(`status ${status}`) });
    expect([error.message, error.hint, ...reports].join()).not.toContain('secret');
    expect(handler).toHaveBeenCalledTimes(attempts);
  });

  test.each<[string, RequestListener]>([
    ['before its headers', () => {}],
    ['in its body', (_, response) => response.write('start')],
  ])('gives up on a server that falls silent %s', async (_, handler) => {
    const error = await failureOf(downloader().download(await serve(handler), { silenceMs: 100, pausesMs: [1] }));
    expect(error.message).toContain('no answer');
  });

  test('stops at the size limit', async () => {
    const url = await serve((_, response) => response.end(Buffer.alloc(2 ** 21)));
    expect((await failureOf(downloader().download(url))).code).toBe('download-too-large');
  });

  test('follows redirects, and keeps credentials to their origin', async () => {
    const { download } = downloader();
    const storage = await serve(({ headers }, response) => response.end(headers.authorization ?? 'anonymous'));
    const mirror: string = await serve(({ url, headers }, response) => {
      if (headers.authorization !== basic('me:p@ss')) response.writeHead(401).end();
      else response.writeHead(302, { location: url === '/' ? `${mirror}/moved` : storage }).end();
    });
    expect(await download(mirror.replace('//', '//me:p%40ss@'))).toBe('anonymous');
  });

  test('says what it accepts to another origin too, and nothing else', async () => {
    const storage = await serve(({ headers }, response) => response.end(`${headers.accept} ${headers.authorization}`));
    const registry = await serve((_, response) => response.writeHead(307, { location: storage }).end());
    const headers = { accept: 'application/json', authorization: 'Bearer token' };
    const answer = await get(new URL(registry), AbortSignal.timeout(60_000), { headers });
    expect((await answer.toArray()).join('')).toBe('application/json undefined');
  });

  test('refuses endless and unsafe redirects', async () => {
    const url = await serve((_, response) => response.writeHead(302, { location: '/again' }).end());
    expect((await failureOf(downloader().download(url))).message).toContain('redirects');
    expect(() => redirectTarget(new URL('https://a.example'), 'http://a.example')).toThrow('from https to http');
    expect(() => redirectTarget(new URL('http://a.example'), 'file:///etcd')).toThrow('from http to file');
  });
});

describe('proxies', () => {
  test('carry plain HTTP, unless the host is exempt', async () => {
    const { download } = downloader();
    const origin = await serve((_, response) => response.end('direct'));
    const proxy = await serve(({ url, headers }, response) => response.end(`${url} ${headers['proxy-authorization']}`));
    vi.stubEnv('HTTP_PROXY', proxy.replace('//', '//me:secret@'));
    expect(await download(`${origin}/file`)).toBe(`${origin}/file ${basic('me:secret')}`);
    vi.stubEnv('no_proxy', '127.0.0.1');
    expect(await download(origin)).toBe('direct');
  });

  test('that refuse a tunnel are named, without their password', async () => {
    const { download } = downloader();
    const proxy = await listen(createServer().on('connect', (_, socket) => socket.end('HTTP/1.1 407 Who\r\n\r\n')));
    vi.stubEnv('https_proxy', `me:secret@${proxy}`);
    const { message } = await failureOf(download(`https://${proxy}/file`));
    expect(message).toContain(`through the proxy http://${proxy}: HTTP status 407`);
  });

  test.each([
    ['*', 'a.example', true],
    ['other.example, Example', 'a.example', true],
    ['.a.example', 'b.a.example', true],
    ['*.a.example', 'b.a.example', true],
    ['a.example', 'ba.example', false],
    ['a.example:443', 'a.example', true],
    ['a.example:8443', 'a.example', false],
    ['192.0.2.0/24', '192.0.2.7', true],
    ['192.0.2.0/99', '192.0.2.7', false],
    ['2.7', '192.0.2.7', false],
    ['0:0:0:0:0:0:0:1', '[::1]', true],
    ['[::1]:443', '[::1]', true],
    ['', 'a.example', false],
  ])('NO_PROXY=%s exempts %s: %s', (list, host, exempt) => {
    const proxy = proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy.example:3128', NO_PROXY: list });
    expect(proxy?.origin).toBe(exempt ? undefined : 'http://proxy.example:3128');
  });

  test('of another kind are refused', () => {
    expect(() => proxyFor(new URL('https://a.example'), { https_proxy: 'socks5://p.example' })).toThrow('HTTPS_PROXY');
  });
});

describe('unpack', () => {
  test('keeps every path inside its folder', async () => {
    const workspace = enterWorkspace();
    const archive = workspace.write(
      gzipSync(await tarOf({ '../../etcd': 'a', '/bin/etcdctl': 'b', '../x': 'c' })),
      'tgz',
    );
    await unpack(archive, workspace.path('in/side'), 'it');
    expect(await workspace.shell('find in -type f | sort')).toBe('in/side/etcd\nin/side/etcdctl\n');
  });

  test('stops at the size limit', async () => {
    const workspace = enterWorkspace();
    const archive = workspace.write(gzipSync(await tarOf({ padding: 'x'.repeat(2 ** 21) })), 'tgz');
    expect((await failureOf(unpack(archive, workspace.path('out'), 'it', 2 ** 20))).message).toContain(
      'limit of 1 MiB',
    );
  });
});
