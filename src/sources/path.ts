import { posix } from 'node:path';
import { exactVersion } from '../catalog/version.js';
import type { SourceSpec } from '../spec/types.js';
import { type Script, sh } from '../util/shell.js';
import { complaintIn, printVersion, reportedVersion } from './program.js';
import type { Source } from './source.js';

type PathSpec = Extract<SourceSpec, { type: 'path' }>;

/** sudo and logins without a terminal often leave these out of PATH. */
const USUAL_FOLDERS = '/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/opt/bin:/opt/homebrew/bin';

/** Prints etcd's folder, then etcdctl's, then etcd's version; nothing if there is no etcd. */
function search(dir: string | undefined): Script {
  const folders = dir ?? sh`$PATH $usual`;
  return sh`(
    set -f
    IFS=: usual=${USUAL_FOLDERS}
    holder() {
      name=$1
      shift
      for folder; do
        case $folder in /*) ;; *) continue ;; esac
        if [ -f "$folder/$name" ] && [ -x "$folder/$name" ]; then return 0; fi
      done
      folder=
    }
    holder etcd ${folders}
    home=$folder
    [ -n "$home" ] || exit 0
    holder etcdctl "$home" ${folders}
    printf '%s\0%s\0' "$home" "$folder"
    ${printVersion(sh`"$home"`)}
  )`;
}

export const pathSource: Source<PathSpec> = {
  async inspect({ source: { dir }, version: stated }, host) {
    const [folder, etcdctlFolder, output] = (await host.ask(search(dir))).split('\0');
    if (!folder || output === undefined) {
      return {
        problem: `there is no etcd ${dir === undefined ? 'on the PATH' : `in ${dir}`}`,
        hint: 'Set source.dir to the folder that holds it on the host, or let Quorate install it with the release source.',
      };
    }
    const program = posix.join(folder, 'etcd');
    const version = reportedVersion(output);
    if (version === undefined) {
      return {
        problem: `${program} does not report a version: ${complaintIn(output)}`,
        hint: 'Replace it with an etcd that runs on this host, or set source.dir to another folder.',
      };
    }
    const wanted = exactVersion(stated);
    if (wanted !== undefined && wanted !== version) {
      return {
        problem: `${program} is version ${version}, but the file asks for ${wanted}`,
        hint: `Put etcd ${wanted} there, or set etcd.version to ${version}, or leave the version out.`,
      };
    }
    const etcdctl = etcdctlFolder ? posix.join(etcdctlFolder, 'etcdctl') : undefined;
    return { version, program, etcdctl, installed: true, overwritten: true, origin: program, variant: 'any' };
  },

  assume: ({ source }) => ({ program: posix.join(source.dir ?? '/usr/bin', 'etcd') }),
  fetch: () => Promise.resolve(),
  install: () => Promise.resolve(),
  uninstall: () => undefined,
};
