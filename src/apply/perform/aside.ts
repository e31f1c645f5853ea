import { ETCD_PARTS } from '../../etcd/data-dir.js';
import { type Script, sh } from '../../util/shell.js';
import { compactTime } from '../../util/time.js';
import type { Context } from './context.js';

export function asideName({ facts }: Context): string {
  return `aside-${compactTime(Date.now())}-${facts.nonce.slice(0, 4)}`;
}

/** Tells the operator of each folder that a script has named. */
export function noteAside({ note }: Context, output: string, words: string): void {
  for (const path of output.match(/^\/.*[/.]aside-.*$/gm) ?? []) note(`${words} ${path}`);
}

/** Moves a folder's contents into `aside`, a folder within it. That works on a mount point too. */
export function setContentsAside(folder: string, aside: string): Script {
  return sh`if [ -n "$(find ${folder}/ -mindepth 1 -maxdepth 1 ! -name lost+found ! -name 'aside-*' 2>/dev/null)" ]; then
  mkdir -m 700 ${folder}/${aside}
  find ${folder}/ -mindepth 1 -maxdepth 1 ! -name lost+found ! -name 'aside-*' -exec mv {} ${folder}/${aside}/ \;
  printf '%s\n' ${folder}/${aside}
fi`;
}

/** The same for a data directory, in which all that is not etcd's stays where it is. */
export function setDataAside(dataDir: string, aside: string): Script {
  return sh`for part in ${ETCD_PARTS}; do
  [ -e ${dataDir}/"$part" ] || [ -L ${dataDir}/"$part" ] || continue
  [ -d ${dataDir}/${aside} ] || mkdir -m 700 ${dataDir}/${aside} || exit 1
  mv ${dataDir}/"$part" ${dataDir}/${aside}/ || exit 1
done
[ ! -d ${dataDir}/${aside} ] || printf '%s\n' ${dataDir}/${aside}`;
}
