import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { basename, dirname, resolve } from 'node:path';
import { DEFAULT_VERSION } from '../catalog/version.js';
import { suggestSource } from '../sources/suggest.js';
import { parseSpec } from '../spec/load.js';
import { refusal } from '../util/errors.js';
import { parseLogin } from './login.js';

const HEADER = '# Edit this file, read `quorate plan`, then `quorate apply`. `quorate schema` describes every key.';
const OPTIONS = `  # options:                  # etcd's own, by flag name
  #   snapshot-count: 10000`;

/** With no hosts, the file is for three members on this machine. */
export async function writeStartingFile(file: string, hosts: string[]): Promise<void> {
  if (existsSync(file)) throw refusal('exists', `${file} exists already`, 'Edit it, or name another file with -f.');
  const folder = basename(dirname(resolve(file)))
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-');
  const name = /[a-z][a-z0-9-]{0,28}[a-z0-9]/.exec(folder)?.[0] ?? 'etcd';
  const text = hosts.length > 0 ? remoteFile(name, hosts) : await localFile(name);
  parseSpec(text, file);
  await writeFile(file, text, { flag: 'wx' });
}

function remoteFile(name: string, logins: string[]): string {
  const members = logins.map((login, i) => {
    const { user, host } = parseLogin(login);
    const spelt = /^\w[\w.-]*$/.test(host) ? host : JSON.stringify(host);
    return `    etcd${String(i + 1).padStart(2, '0')}: ${user ? `{ host: ${spelt}, ssh: { user: ${user} } }` : spelt}`;
  });
  return `${HEADER}
name: ${name}
# ssh: { user: ops }          # by default, your own SSH configuration; sudo unless the login is root
etcd:
  version: ${DEFAULT_VERSION}
  # source: release           # or archive, package, path
  # tls: managed              # or files, auto, none
${OPTIONS}
  members:                    # name: host, or { host, address } where SSH goes by another name
${members.join('\n')}
`;
}

async function localFile(name: string): Promise<string> {
  const { source, version } = await suggestSource();
  const members = (await freePortPairs(3)).map(
    (port, i) =>
      `    etcd0${i + 1}: { host: localhost, address: 127.0.0.1, clientPort: ${port}, peerPort: ${port + 1} }`,
  );
  return `${HEADER}
name: ${name}
etcd:
${version ? `  version: ${version}\n` : ''}  source: ${source}
  runtime: process            # plain processes of this user, with their data in the XDG state folder
  # tls: managed              # or files, auto, none
${OPTIONS}
  members:
${members.join('\n')}
`;
}

/** 2379 and 2380, 2479 and 2480, and so on, passing over those in use. */
async function freePortPairs(count: number): Promise<number[]> {
  const found: number[] = [];
  for (let port = 2379; found.length < count && port < 30_000; port += 100) {
    if ((await isFree(port)) && (await isFree(port + 1))) found.push(port);
  }
  return found;
}

function isFree(port: number): Promise<boolean> {
  return new Promise((settle) => {
    const server = createServer().once('error', () => settle(false));
    server.listen(port, '127.0.0.1', () => server.close(() => settle(true)));
  });
}
