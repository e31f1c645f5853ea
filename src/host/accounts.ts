import type { Account } from '../model/host.js';
import { type Script, sh } from '../util/shell.js';
import { createDarwinAccount, HAS_DIRECTORY_SERVICES, printDarwinGroupId } from './darwin-accounts.js';
import type { HostReader } from './host.js';

/** A word for chgrp or chown. */
export function groupOf({ user, group }: Account): Script {
  return group === undefined ? sh`"$(id -g ${user})"` : sh`${group}`;
}

/** The ID of the account's group, if both it and the user exist. */
export async function readGroupId(host: HostReader, { user, group }: Account): Promise<string | undefined> {
  const script =
    group === undefined
      ? sh`exec id -g ${user}`
      : sh`id ${user} >/dev/null || exit 0
if ${HAS_DIRECTORY_SERVICES}; then ${printDarwinGroupId(group)}; else getent group ${group} | cut -d: -f3; fi`;
  return (await host.ask(script)).trim() || undefined;
}

/** Whether a user can read all these files. One who does not exist yet is judged as `nobody`. Needs root. */
export async function canRead(host: HostReader, user: string, paths: string[]): Promise<boolean> {
  const check = 'for path; do [ -r "$path" ] || exit 1; done';
  return (await host.ask(sh`${asUser(user, sh`sh -c ${check} sh ${paths}`)} && echo yes`)) !== '';
}

/** The first folder on the way to `path` that a user may not enter, judged as in `canRead`. */
export async function readClosedFolder(host: HostReader, user: string, path: string): Promise<string | undefined> {
  const parts = path.split('/');
  const folders = parts.slice(2).map((_, i) => parts.slice(0, i + 2).join('/'));
  if (folders.length === 0) return undefined;
  const check = 'for path; do [ ! -d "$path" ] || [ -x "$path" ] || { printf %s "$path"; break; }; done';
  const answer = await host.ask(sh`[ -n "$(find -H ${folders} -prune ! -perm -001)" ] || exit 0
${asUser(user, sh`sh -c ${check} sh ${folders}`)}`);
  return answer || undefined;
}

/** Only GNU's chroot can change the user; every Mac has sudo. */
function asUser(user: string, command: Script): Script {
  return sh`user=${user}; id "$user" >/dev/null || user=nobody
{ chroot --userspec="$user:$(id -g "$user")" --groups="$(id -G "$user" | tr ' ' ,)" / ${command} ||
  sudo -n -u "$user" ${command}; }`;
}

/** A system account that nobody can log in to, and its group. What exists already is left as it is. */
export function createAccount({ user, group = user }: Account): Script {
  return sh`if ${HAS_DIRECTORY_SERVICES}; then
${createDarwinAccount(user, group)}
else
  getent group ${group} >/dev/null || groupadd --system ${group}
  id ${user} >/dev/null 2>&1 || useradd --system --gid ${group} --no-create-home --home-dir /nonexistent \
    --shell "$(command -v nologin || echo /bin/false)" ${user}
fi`;
}
