import { posix } from 'node:path';
import type { HostFile } from '../model/host.js';
import { lines, type Script, sh } from '../util/shell.js';
import { groupOf } from './accounts.js';
import type { HostReader } from './host.js';

/**
 * Replaces the file in one step, so that neither a reader nor a power cut meets half of it. The content passes through
 * the shell's own printf, and so through no process's arguments.
 */
export function writeFile({ path, content, mode, sharedWith }: HostFile): Script {
  const draft = `${posix.dirname(path)}/.${posix.basename(path)}.quorate-new`;
  return lines(
    sh`[ -d ${posix.dirname(path)} ] || mkdir -p ${posix.dirname(path)}`,
    // cat is there for its error message: a shell's printf does not say that the disk is full.
    sh`(umask 077; printf %s ${content} | cat >${draft}) || { rm -f ${draft}; exit 1; }`,
    sharedWith !== undefined && sh`chgrp ${groupOf(sharedWith)} ${draft}`,
    mode !== '600' && sh`chmod ${mode} ${draft}`,
    sh`sync ${draft} 2>/dev/null || sync`,
    sh`mv -f ${draft} ${path}`,
  );
}

/** The file's text, or nothing where it is missing or unreadable. */
export async function readFile(host: HostReader, path: string): Promise<string | undefined> {
  const answer = await host.ask(sh`[ -f ${path} ] && [ -r ${path} ] && printf + && exec cat ${path}`);
  return answer ? answer.slice(1) : undefined;
}

export interface StoredFile {
  path: string;
  content: string;
  /** Its permissions as `ls` spells them, such as `rw-r-----`, and its group. */
  bits: string;
  gid: string;
}

/** The files in a folder that match any of these patterns, which the shell expands. */
export async function readFolder(host: HostReader, folder: string, patterns: string[]): Promise<StoredFile[]> {
  const output = await host.ask(sh`cd ${folder} || exit 0
set --; for pattern in ${patterns}; do for file in $pattern; do [ ! -f "$file" ] || set -- "$@" "$file"; done; done
[ $# -gt 0 ] && ls -lnL -- "$@" && exec grep -a '' /dev/null "$@"`);
  const rows = output.split('\n');
  return rows.flatMap((row) => {
    const [, bits = '', gid = '', name] = /^-(\S{9})\S* +\d+ +\d+ +(\d+) .* (\S+)$/.exec(row) ?? [];
    if (!name) return [];
    const own = rows.filter((line) => line.startsWith(`${name}:`)).map((line) => `${line.slice(name.length + 1)}\n`);
    return [{ path: `${folder}/${name}`, content: own.join(''), bits, gid }];
  });
}
