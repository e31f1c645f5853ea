// Programs that are taken out of a package into the cluster's own folder.
import { posix } from 'node:path';
import type { Layout } from '../../catalog/layout.js';
import type { AvailableBinary } from '../../model/binary.js';
import { type Script, sh } from '../../util/shell.js';
import { PROGRAMS } from '../program.js';
import { isInPlace } from '../staging.js';

/** The packages that were unpacked last: what "stays" when the file names no version. */
export interface Unpacked {
  version: string;
  variant: string;
  hasServer: boolean;
  hasClient: boolean;
}

export function noteOf(layout: Layout): string {
  return `${layout.binaries}/.unpacked`;
}

export function printUnpacked(layout: Layout): Script {
  return sh`
    if [ -f ${noteOf(layout)} ] && read -r name version variant <${noteOf(layout)}; then
      folder=${layout.binaries}/$name
      printf 'unpacked %s %s\n' "$version" "$variant"
      for name in etcd etcdctl; do
        if [ -x "$folder/$name" ] && [ -s "$folder/$name" ]; then echo "has $name"; fi
      done
    fi`;
}

export function parseUnpacked(output: string): Unpacked | undefined {
  const [, version, variant] = /^unpacked (\d+\.\d+\.\d+) (.+)$/m.exec(output) ?? [];
  if (version === undefined || variant === undefined) return undefined;
  return { version, variant, hasServer: /^has etcd$/m.test(output), hasClient: /^has etcdctl$/m.test(output) };
}

export function unpackedFolder(layout: Layout, version: string): string {
  return `${layout.binaries}/etcd-v${version}-package`;
}

export function noteUnpacked(layout: Layout, offer: AvailableBinary): Script {
  const note = `${posix.basename(posix.dirname(offer.program))} ${offer.version} ${offer.variant}`;
  return sh`printf '%s\n' ${note} >${noteOf(layout)}`;
}

export function takePrograms(from: Script, folder: string, offer: AvailableBinary): Script {
  const staged = { program: `${folder}/etcd`, etcdctl: offer.etcdctl && `${folder}/etcdctl` };
  return sh`
    for name in ${PROGRAMS}; do
      if [ -f ${from}/$name ]; then cp ${from}/$name ${folder}; fi
    done
    ${isInPlace(staged)} || { echo 'the packages in source.names do not hold /usr/bin/etcd and etcdctl' >&2; exit 1; }`;
}
