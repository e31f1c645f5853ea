// Container images made without a builder, and Debian's real registry to keep them in.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { ROOT, TEST_CACHE } from '../../scripts/paths.mjs';
import { etcdProgram } from './builds.js';
import { output, start } from './run.js';
import { until } from './until.js';

export const ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch;

export interface ImageOptions {
  /** The tag in the archive. */
  name?: string;
  /** What the image claims to be built for. */
  architecture?: string;
  /** Goes into the image's `config`, as `User` or `Labels` do. */
  config?: Record<string, unknown>;
}

/** A docker-archive of a real etcd in /usr/local/bin, with its libraries and no shell. Cached. */
export function etcdImage(version: string, options: ImageOptions = {}): string {
  const programs = ['etcd', 'etcdctl', 'etcdutl'].map((name) => join(dirname(etcdProgram(version)), name));
  const config = { Cmd: ['/usr/local/bin/etcd'], ...options.config };
  return imageOf(programs.filter(existsSync), { name: `localhost/etcd:v${version}`, ...options, config });
}

/** A docker-archive that will do as a pod's sandbox. Cached. */
export function pauseImage(name = 'localhost/pause:3'): string {
  return imageOf(['/bin/sleep'], { name, config: { Entrypoint: ['/usr/local/bin/sleep', '2147483647'] } });
}

export function digestOf(data: Uint8Array | string): string {
  return `sha256:${createHash('sha256').update(data).digest('hex')}`;
}

function imageOf(programs: string[], { name, architecture = ARCHITECTURE, config }: ImageOptions): string {
  const key = digestOf(JSON.stringify([programs, name, architecture, config])).slice(7, 27);
  const archive = join(TEST_CACHE, 'images', `${key}.tar`);
  if (existsSync(archive)) return archive;
  mkdirSync(dirname(archive), { recursive: true });
  const scratch = mkdtempSync(`${archive}.partial-`);
  try {
    const add = (from: string, to: string) => cpSync(from, join(scratch, 'root', to), { dereference: true });
    for (const program of programs) {
      add(program, program.replace(/.*\//, '/usr/local/bin/'));
      for (const library of String(spawnSync('ldd', [program]).stdout).match(/\/\S+/g) ?? []) add(library, library);
    }
    const tar = (...args: string[]) => execFileSync('tar', ['--owner=0', '--group=0', ...args], { cwd: scratch });
    tar('--mode=a+rX', '-C', 'root', '-cf', 'layer.tar', '.');
    const rootfs = { type: 'layers', diff_ids: [digestOf(readFileSync(join(scratch, 'layer.tar')))] };
    const described = { architecture, os: 'linux', config: { Env: ['PATH=/usr/local/bin'], ...config }, rootfs };
    writeFileSync(join(scratch, 'config.json'), JSON.stringify(described));
    const manifest = [{ Config: 'config.json', RepoTags: [name], Layers: ['layer.tar'] }];
    writeFileSync(join(scratch, 'manifest.json'), JSON.stringify(manifest));
    tar('-cf', 'image.tar', 'manifest.json', 'config.json', 'layer.tar');
    renameSync(join(scratch, 'image.tar'), archive);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return archive;
}

/** What a registry made with `login: true` lets in. The hash is the password's, in bcrypt. */
export const LOGIN = { user: 'ops', password: 'lab-password' };
const PASSWORD_HASH = '$2b$04$QuorateTestRegistrySa.nxBLa4i9/Z0bsETqBQy4ABB0I9MYo0S';

export interface Registry {
  /** Pushes one of the archives above as `repository:tag`, or several as an index. Gives the whole reference. */
  push(archives: string | string[], name: string): Promise<string>;
  /** Ends it, and deletes any storage of its own. */
  stop(): Promise<void>;
}

/** Debian's docker-registry on `host:port`, over plain HTTP. It is empty unless given a `storage`. Stop it yourself. */
export async function startRegistry(address: string, { login = false, storage = '' } = {}): Promise<Registry> {
  const home = join(TEST_CACHE, 'registry');
  await output(join(ROOT, 'test/lab/registry-build'), [home]);
  const folder = mkdtempSync(join(tmpdir(), 'quorate-registry-'));
  writeFileSync(join(folder, 'users'), `${LOGIN.user}:${PASSWORD_HASH}\n`);
  const settings = {
    version: '0.1',
    log: { level: 'error', accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: storage || folder } },
    http: { addr: address },
    ...(login && { auth: { htpasswd: { realm: 'test', path: join(folder, 'users') } } }),
  };
  writeFileSync(join(folder, 'config.yml'), JSON.stringify(settings));
  const server = start(join(home, 'docker-registry'), ['serve', join(folder, 'config.yml')], { deadlineMs: 3_600_000 });
  const base = `http://${address}/v2/`;
  await until('the registry to answer', () => fetch(base, { signal: AbortSignal.timeout(5000) }));
  return {
    async push(archives, name) {
      const [repository, tag = 'latest'] = name.split(':');
      await pushTo(`${base}${repository}`, archives, tag);
      return `${address}/${name}`;
    },
    async stop() {
      server.kill('SIGKILL');
      await server.result;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

const OCI = 'application/vnd.oci.image';

async function pushTo(repository: string, archives: string | string[], tag: string) {
  async function send(method: string, url: string, type = 'application/octet-stream', body?: Buffer) {
    const headers = { 'content-type': type, authorization: `Basic ${btoa(`${LOGIN.user}:${LOGIN.password}`)}` };
    const response = await fetch(url, { method, headers, body, signal: AbortSignal.timeout(120_000) });
    if (!response.ok) throw new Error(`${method} ${url}: ${response.status} ${await response.text()}`);
    return response;
  }
  async function blob(mediaType: string, body: Buffer) {
    const digest = digestOf(body);
    const upload = await send('POST', `${repository}/blobs/uploads/`);
    await send('PUT', `${upload.headers.get('location')}&digest=${digest}`, undefined, body);
    return { mediaType, digest, size: body.length };
  }
  async function manifest(mediaType: string, content: object, reference?: string) {
    const body = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, ...content }));
    await send('PUT', `${repository}/manifests/${reference ?? digestOf(body)}`, mediaType, body);
    return { mediaType, digest: digestOf(body), size: body.length };
  }
  async function image(archive: string, reference?: string) {
    const member = (name: string) => execFileSync('tar', ['-xOf', archive, name], { maxBuffer: 2 ** 29 });
    const { os, architecture } = JSON.parse(String(member('config.json')));
    const config = await blob(`${OCI}.config.v1+json`, member('config.json'));
    const layers = [await blob(`${OCI}.layer.v1.tar+gzip`, gzipSync(member('layer.tar'), { level: 0 }))];
    const pushed = await manifest(`${OCI}.manifest.v1+json`, { config, layers }, reference);
    return { ...pushed, platform: { os, architecture } };
  }
  if (typeof archives === 'string') await image(archives, tag);
  else await manifest(`${OCI}.index.v1+json`, { manifests: await Promise.all(archives.map((it) => image(it))) }, tag);
}
