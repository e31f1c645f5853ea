import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { packTar } from 'modern-tar';
import { expect, onTestFinished, vi } from 'vitest';
import { QuorateError } from '../../src/util/errors.js';
import { createWorkspace, type Workspace } from '../support/workspace.js';

export const ARCHIVE = `etcd-v3.5.16-linux-${process.arch === 'x64' ? 'amd64' : process.arch}.tar.gz`;

/** A workspace with its own cache, and none of the developer's proxies. */
export function enterWorkspace(): Workspace {
  const workspace = createWorkspace();
  for (const name of ['http_proxy', 'https_proxy', 'no_proxy']) {
    Object.assign(workspace.env, { [name]: '', [name.toUpperCase()]: '' });
  }
  workspace.enter();
  return workspace;
}

/** Answers `--version` as etcd does, and like it fails on a stray ETCD_VERSION. */
export function fakeEtcd(version: string): string {
  return `#!/bin/sh\n[ -z "$ETCD_VERSION" ] || exit 1\necho 'etcd Version: ${version}'\n`;
}

export async function tarOf(files: Record<string, string>): Promise<Uint8Array> {
  const entries = Object.entries(files).map(([name, body]) => ({ header: { name, size: body.length }, body }));
  return packTar(entries);
}

export async function releaseArchive(etcd = fakeEtcd('3.5.16')): Promise<Buffer> {
  return gzipSync(await tarOf({ 'r/etcd': etcd, 'r/etcdctl': 'ctl', 'r/etcdutl': 'utl', 'r/README.md': 'read me' }));
}

export function sha256(data: Uint8Array): string {
  return createHash('sha256').update(data).digest('hex');
}

export function sumsOf(archive: Uint8Array): string {
  return `${'0'.repeat(64)}  other.zip\r\n${sha256(archive)} *./${ARCHIVE}\r\n`;
}

export function writeMirror(folder: string, archive: Uint8Array | string, sums?: string): string {
  const release = join(folder, 'v3.5.16');
  mkdirSync(release, { recursive: true });
  writeFileSync(join(release, ARCHIVE), archive);
  writeFileSync(join(release, 'SHA256SUMS'), sums ?? sumsOf(Buffer.from(archive)));
  return folder;
}

/** Listens on loopback until the test ends, and gives `127.0.0.1:port`. */
export async function listen(server: Server): Promise<string> {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket));
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export async function serve(handler: RequestListener): Promise<string> {
  return `http://${await listen(createServer(handler))}`;
}

export function mirrorHandler(archive: Buffer) {
  return vi.fn<RequestListener>(({ url = '' }, response) => {
    response.end(url.includes('SHA256SUMS') ? sumsOf(archive) : archive);
  });
}

export async function failureOf(work: Promise<unknown>): Promise<QuorateError> {
  const error = await work.then(undefined, (thrown) => thrown);
  expect(error).toBeInstanceOf(QuorateError);
  return error;
}
