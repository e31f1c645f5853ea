import { readFile, writeFile } from '../host/files.js';
import type { HostReader } from '../host/host.js';
import type { Keeper } from '../model/kubernetes/settings.js';
import { KEEPALIVED, KEEPER_FILES, keeperFiles } from '../render/kubernetes/keepalived.js';
import { lines, type Script, sh } from '../util/shell.js';

/** A condition. */
export const hasKeepalived: Script = sh`(PATH=$PATH:/usr/sbin:/sbin; command -v keepalived >/dev/null)`;

/** A reload keeps the addresses that stay where they are. */
export function startKeeper(keeper: Keeper): Script {
  return lines(
    ...keeperFiles(keeper).map(writeFile),
    sh`systemctl daemon-reload; systemctl enable --quiet ${KEEPALIVED}; systemctl reload-or-restart ${KEEPALIVED}`,
  );
}

export const REMOVE_KEEPER: Script = sh`systemctl disable --quiet --now ${KEEPALIVED} 2>/dev/null || :; rm -f ${KEEPER_FILES}`;

/** keepalived tells the others when it stops, so one of them takes over within a second. It returns as a backup. */
export function handOver({ addresses }: Keeper): Script {
  return sh`for address in ${addresses.map(({ address }) => address)}; do
  [ -z "$(ip -o address show to "$address")" ] || { systemctl try-restart ${KEEPALIVED}; sleep 1; break; }
done`;
}

export const PRINT_KEEPER_LOG: Script = sh`journalctl --quiet --no-pager --output cat --lines 6 --unit ${KEEPALIVED}`;

export async function isKeeping(reader: HostReader, keeper: Keeper): Promise<boolean> {
  const answers = await Promise.all([
    reader
      .ask(sh`systemctl is-active --quiet ${KEEPALIVED} && systemctl is-enabled --quiet ${KEEPALIVED} && echo up`)
      .then(Boolean),
    ...keeperFiles(keeper).map(async ({ path, content }) => (await readFile(reader, path)) === content),
  ]);
  return answers.every(Boolean);
}
