// A note beside an image's programs on a host, of the name under which a registry gave it. It stands in for the
// operator's cache when the registry does not answer, so that a member can be repaired from any machine.
import { posix } from 'node:path';
import { readFile, writeFile } from '../../host/files.js';
import type { HostReader } from '../../host/host.js';
import { shortHash } from '../../util/hash.js';
import type { Script } from '../../util/shell.js';

export interface Note {
  version: string;
  id: string;
  /** The path of etcd in the image. */
  program: string;
}

function pathOf(ref: string, installed: string): string {
  return `${posix.dirname(installed)}/.ref-${shortHash(ref, 16)}`;
}

/** `installed` is the image's etcd on the host. */
export function writeNote(ref: string, installed: string, { version, id, program }: Note): Script {
  return writeFile({ path: pathOf(ref, installed), content: `${version} ${id} ${program}\n`, mode: '644' });
}

export async function readNote(ref: string, installed: string, host: HostReader): Promise<Note | undefined> {
  const text = (await readFile(host, pathOf(ref, installed))) ?? '';
  const [, version, id, program] = /^(\d[\w.-]*) ([0-9a-f]{64}) (\/[\w./+-]+)\n$/.exec(text) ?? [];
  return version && id && program ? { version, id, program } : undefined;
}
