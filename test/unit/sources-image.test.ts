import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { packTar } from 'modern-tar';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { userLayout } from '../../src/catalog/layout.js';
import { connect } from '../../src/host/connect.js';
import { readerOf } from '../../src/host/reader.js';
import type { AvailableBinary } from '../../src/model/binary.js';
import type { ImageStore } from '../../src/runtimes/runtime.js';
import { unpack } from '../../src/sources/download/unpack.js';
import { parseReference } from '../../src/sources/image/reference.js';
import { leftovers, sourceOf, uninstallSources } from '../../src/sources/index.js';
import type { SourceSpec } from '../../src/spec/types.js';
import { sh } from '../../src/util/shell.js';
import { ARCHITECTURE, digestOf } from '../support/images.js';
import { enterWorkspace, failureOf, fakeEtcd, serve, sha256 } from './sources-support.js';

const ETCD = fakeEtcd('3.5.16');
const PLAIN = { 'usr/bin/etcd': ETCD, 'usr/bin/etcdctl': 'ctl' };

/** `-> x` is a symbolic link, and `=> x` a hard one. */
async function tar(files: Record<string, string | Buffer>): Promise<Buffer> {
  const entries = Object.entries(files).map(([name, body]) => {
    const [, arrow, linkname] = (typeof body === 'string' && /^([-=])> (.*)/.exec(body)) || [];
    if (!arrow) return { header: { name, size: body.length }, body };
    return { header: { name, size: 0, type: arrow === '-' ? ('symlink' as const) : ('link' as const), linkname } };
  });
  return Buffer.from(await packTar(entries));
}

async function image(layers: Record<string, string>[], compress: (layer: Buffer) => Buffer = gzipSync) {
  const blobs: Record<string, Buffer> = {};
  function add(content: object) {
    const body = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    blobs[digestOf(body)] = body;
    return { digest: digestOf(body) };
  }
  const tars = await Promise.all(layers.map(tar));
  const config = add({ os: 'linux', architecture: ARCHITECTURE, rootfs: { diff_ids: tars.map(digestOf) } });
  const top = add({ config, layers: tars.map((layer) => add(compress(layer))) });
  const files = Object.entries(blobs).map(([digest, body]) => [`blobs/${digest.replace(':', '/')}`, body]);
  const oci = await tar({ 'index.json': JSON.stringify({ manifests: [top] }), ...Object.fromEntries(files) });
  return { blobs, top: top.digest, id: config.digest.slice(7, 19), oci };
}

function setUp() {
  const workspace = enterWorkspace();
  vi.stubEnv('DOCKER_CONFIG', workspace.dir);
  const host = connect({ name: 'localhost', ssh: { sudo: false }, privileged: false });
  onTestFinished(() => host.close());
  const layout = userLayout('test', workspace.dir);
  function using(source: SourceSpec, version?: string, images?: ImageStore) {
    const order = { source, version, layout, privileged: false, images };
    const inspect = () => sourceOf(source).inspect(order, readerOf(host));
    async function install() {
      const offer = (await inspect()) as AvailableBinary;
      expect(offer).toMatchObject({ installed: false });
      await sourceOf(source).install(order, offer, host);
      expect(await inspect()).toEqual({ ...offer, installed: true });
      return offer;
    }
    return { inspect, install };
  }
  const saved = (content: Buffer, version = '3.5.16') =>
    using({ type: 'image', insecure: false, archive: workspace.write(content, 'image.tar') }, version);
  return { workspace, host, layout, using, saved };
}

test.each([
  ['etcd', { registry: 'docker.io', repository: 'library/etcd', tag: 'latest' }],
  ['index.docker.io/a/etcd:3', { registry: 'docker.io', repository: 'a/etcd', tag: '3' }],
  ['localhost/etcd', { registry: 'localhost', repository: 'etcd' }],
  [`[::1]:5000/a/b@${digestOf('')}`, { registry: '[::1]:5000', repository: 'a/b', digest: digestOf('') }],
])('reads the name %s', (name, parts) => expect(parseReference(name)).toMatchObject(parts));

test('refuses a malformed name without repeating it', async () => {
  const answer = await setUp().using({ type: 'image', insecure: true, ref: 'me:secret@127.0.0.1/etcd' }).inspect();
  expect(answer).toMatchObject({ problem: expect.stringContaining('not the name of an image') });
  expect(JSON.stringify(answer)).not.toContain('secret');
});

describe('a saved image', () => {
  test('is read as a container would see it', async () => {
    const { saved, layout, host } = setUp();
    const long = `opt/${'x'.repeat(200)}`;
    const { oci } = await image([
      { 'usr/local/bin/etcd': 'hidden', 'usr/bin/etcdutl': 'hidden', [`${long}/etcd-3`]: ETCD, bin: '-> usr/bin' },
      { 'usr/local/bin/etcdctl': 'new', 'usr/local/.wh..wh..opq': '', 'bin/.wh.etcdutl': '' },
      { 'opt/kept': `=> ${long}/etcd-3`, 'bin/etcd': '-> ../../../../opt/kept' },
      { [`${long}/etcd-3`]: 'replaced' },
    ]);
    const folder = dirname((await saved(gzipSync(oci)).install()).program);
    expect(['etcd', 'etcdctl'].map((name) => readFileSync(`${folder}/${name}`, 'utf8'))).toEqual([ETCD, 'new']);
    expect(existsSync(`${folder}/etcdutl`)).toBe(false);

    expect(await leftovers(layout, ['release'], readerOf(host))).toEqual(['image']);
    await host.run(uninstallSources(layout, ['image']), { purpose: 'uninstall' });
    expect(existsSync(folder)).toBe(false);
  });

  test('reaches nothing outside itself', async () => {
    const { saved, workspace } = setUp();
    const outside = workspace.write(ETCD, 'outside');
    const escapes = {
      [`${'../'.repeat(20)}${workspace.dir}/a`]: 'x',
      requirement: `-> ${workspace.dir}`,
      'door/b': 'x',
    };
    const links = { 'usr/bin/etcd': `-> ${outside}`, 'bin/etcd': `=> ${outside}`, etcd: '-> etcd' };
    const { oci } = await image([{ ...PLAIN, ...escapes, ...links }]);
    expect(await saved(oci).inspect()).toMatchObject({ problem: expect.stringContaining('it holds no etcd') });
    expect(['a', 'b'].filter((name) => existsSync(workspace.path(name)))).toEqual([]);
  });

  test.each<[string, () => Promise<Buffer>]>([
    ['zstd', async () => (await image([PLAIN], () => Buffer.from('28b52ffd00', 'hex'))).oci],
    ['should have the digest', async () => (await image([PLAIN], (it) => Buffer.concat([it, it]))).oci],
    ['gzip is cut short', async () => (await image([PLAIN], (it) => gzipSync(it).subarray(0, 40))).oci],
    ['cut short, damaged or not a tar', async () => (await image([PLAIN])).oci.subarray(0, 1100)],
    ['neither manifest.json nor index.json', () => tar(PLAIN)],
  ])('is refused with "%s"', async (problem, make) => {
    expect(
      await setUp()
        .saved(await make())
        .inspect(),
    ).toMatchObject({ problem: expect.stringContaining(problem) });
  });

  test('is held on the host to a version that was only claimed', async () => {
    const failure = await failureOf(
      setUp()
        .saved((await image([PLAIN])).oci, '3.5.30')
        .install(),
    );
    expect(failure.code).toBe('version-mismatch');
  });

  test('goes into an engine under one name, as an archive of the same image', async () => {
    const { using, workspace } = setUp();
    const { oci, id } = await image([PLAIN, {}, {}]);
    const loaded = workspace.path('loaded.tar');
    const engine = { has: async () => existsSync(loaded), load: () => sh`cat >${loaded}`, prune: () => sh`:` };
    const source = {
      type: 'image',
      insecure: false,
      ref: 'etcd:v3.5.16',
      archive: workspace.write(oci, 'oci.tar'),
    } as const;
    const name = `docker.io/library/etcd:v3.5.16-${id}-quorate`;
    const offer = await using(source, undefined, engine).install();
    expect(offer.image).toEqual({ name, program: '/usr/bin/etcd' });
    expect(JSON.parse(String(execFileSync('tar', ['-xOf', loaded, 'manifest.json'])))).toMatchObject([
      { RepoTags: [name] },
    ]);
    expect(await using({ ...source, archive: loaded }).inspect()).toMatchObject({ program: offer.program });

    rmSync(loaded);
    rmSync(workspace.path('cache/quorate'), { recursive: true });
    await using(source, undefined, engine).install();
  });
});

describe('a registry with tokens', () => {
  async function registry({ tamper = false } = {}) {
    const { blobs, top } = await image([PLAIN]);
    const seen = { tags: 0, atStorage: [] as unknown[] };
    const storage = await serve(({ url = '', headers }, response) => {
      seen.atStorage.push(headers.authorization);
      response.end(tamper ? 'other' : blobs[url.slice(1)]);
    });
    const tokens = await serve(async (request, response) => {
      const wish = new URLSearchParams((await text(request)) || request.url?.split('?')[1]);
      const known = request.headers.authorization === `Basic ${btoa('ops:a:b')}` || wish.get('refresh_token') === 'r';
      const allowed = known && wish.get('scope') === 'repository:etcd:pull' && wish.get('service') === 'lab';
      response.writeHead(allowed ? 200 : 401).end('{"access_token":"t"}');
    });
    const origin = await serve(({ url = '', headers }, response) => {
      const [kind, name = ''] = url.split('/').slice(3);
      const challenge = { 'www-authenticate': `Bearer realm="${tokens}/token",service="lab"` };
      if (headers.authorization !== 'Bearer t') return void response.writeHead(401, challenge).end();
      if (kind === 'blobs') return void response.writeHead(307, { location: `${storage}/${name}` }).end();
      seen.tags++;
      response.end(blobs[top]);
    });
    return { address: origin.slice('http://'.length), seen };
  }

  async function pullWith(login: object, options?: { tamper: boolean }) {
    const { using, workspace } = setUp();
    const { address, seen } = await registry(options);
    workspace.write(JSON.stringify({ auths: { [address]: login } }), 'config.json');
    return { seen, ...using({ type: 'image', insecure: true, ref: `${address}/etcd:v3.5.16-0` }) };
  }

  test.each([{ auth: btoa('ops:a:b') }, { identitytoken: 'r' }])(
    'is asked once, and keeps the token: %o',
    async (login) => {
      const { install, seen } = await pullWith(login);
      expect(await install()).toMatchObject({ version: '3.5.16' });
      expect(seen).toEqual({ tags: 1, atStorage: [undefined, undefined] });
    },
  );

  test('refuses a wrong login', async () => {
    const { inspect } = await pullWith({ auth: btoa('ops:wrong') });
    expect(await inspect()).toMatchObject({ problem: expect.stringContaining('refused the login') });
  });

  test('is not believed against a digest', async () => {
    const { inspect } = await pullWith({ identitytoken: 'r' }, { tamper: true });
    expect(await inspect()).toMatchObject({ problem: expect.stringContaining('should have the digest') });
  });
});

describe('with a registry that is down and an empty cache', () => {
  async function outage(tag: string) {
    const { using, workspace } = setUp();
    const first = await image([PLAIN]);
    const state = { served: first, status: 200, asked: 0 };
    const origin = await serve(({ url = '' }, response) => {
      const { blobs, top } = state.served;
      state.asked++;
      response.writeHead(state.status).end(blobs[url.includes('/blobs/') ? url.slice(url.lastIndexOf('/') + 1) : top]);
    });
    const named = (name: string, version?: string, images?: ImageStore) =>
      using({ type: 'image', insecure: true, ref: `${origin.slice('http://'.length)}/${name}` }, version, images);
    const name = tag === 'digest' ? `etcd@${first.top}` : `etcd:${tag}`;
    const offer = await named(name, '3.5.16').install();
    let machines = 0;
    /** 501 is the server's fault, but not one to try again after. */
    function moveToAnotherMachine(status = 501) {
      vi.stubEnv('XDG_CACHE_HOME', workspace.path(`cache-${machines++}`));
      state.status = status;
    }
    return { name, named, offer, state, moveToAnotherMachine };
  }
  const UNREACHED = { problem: expect.stringContaining('501'), hint: expect.stringContaining('quorate start') };

  test.each(['v3.5.16', 'digest'])('a host that has the image by its %s keeps it', async (tag) => {
    const { name, named, offer, state, moveToAnotherMachine } = await outage(tag);
    moveToAnotherMachine();
    const kept = { ...offer, installed: true, origin: expect.stringContaining('as the host has it') };
    expect(await named(name).inspect()).toEqual(kept);
    const { asked } = state;
    expect(await named(name).inspect()).toEqual(kept);
    expect(state.asked).toBe(asked);
  });

  test('the host does not vouch for another name, another version or what it has lost', async () => {
    const { name, named, offer, moveToAnotherMachine } = await outage('v3.5.16');
    moveToAnotherMachine();
    const emptyEngine = { has: async () => false, load: () => sh`:`, prune: () => sh`:` };
    expect(await named('fork:v3.5.16').inspect()).toMatchObject(UNREACHED);
    expect(await named(name, '3.5.17').inspect()).toMatchObject(UNREACHED);
    expect(await named(name, undefined, emptyEngine).inspect()).toMatchObject(UNREACHED);
    rmSync(offer.program);
    expect(await named(name).inspect()).toMatchObject(UNREACHED);
  });

  test('nor for a tag that may have moved', async () => {
    const { name, named, state, moveToAnotherMachine } = await outage('latest');
    moveToAnotherMachine();
    expect(await named(name).inspect()).toMatchObject(UNREACHED);

    moveToAnotherMachine(200);
    state.served = await image([{ ...PLAIN, rebuilt: '' }]);
    await named(name, '3.5.16').install();
    moveToAnotherMachine();
    expect(await named(name, '3.5.16').inspect()).toMatchObject(UNREACHED);
  });

  test('a deleted tag is no outage', async () => {
    const { name, named, moveToAnotherMachine } = await outage('v3.5.16');
    moveToAnotherMachine(404);
    expect(await named(name).inspect()).toMatchObject({ problem: expect.stringContaining('was not found') });
  });
});

describe('a zip', () => {
  const zip = zipSync({
    '../r/etcd': Buffer.from(ETCD),
    'r/etcdctl': Buffer.alloc(2 ** 21),
    'r/README': Buffer.from('x'),
  });

  test('is what a release gives a Mac', async () => {
    const { workspace, using } = setUp();
    workspace.write('#!/bin/sh\necho Darwin arm64\n', 'uname');
    await workspace.shell('chmod +x uname');
    vi.stubEnv('PATH', `${workspace.dir}:${process.env.PATH}`);
    workspace.write(zip, 'v3.5.16/etcd-v3.5.16-darwin-arm64.zip');
    workspace.write(`${sha256(zip)}  etcd-v3.5.16-darwin-arm64.zip\n`, 'v3.5.16/SHA256SUMS');
    expect(await using({ type: 'release', mirror: workspace.dir }, '3.5.16').install()).toMatchObject({
      variant: 'darwin-arm64',
    });
  });

  test('is refused when it is too large or cut short', async () => {
    const workspace = enterWorkspace();
    const attempt = (bytes: Uint8Array) =>
      failureOf(unpack(workspace.write(bytes, 'zip'), workspace.path('out'), 'it', 2 ** 20));
    expect((await attempt(zip)).message).toContain('more than the limit');
    expect((await attempt(zip.subarray(0, 200))).message).toContain('truncated or damaged');
  });
});
