import type { Layout } from '../../catalog/layout.js';
import type { Host } from '../../host/host.js';
import type { AvailableBinary } from '../../model/binary.js';
import { type Script, sh } from '../../util/shell.js';
import { MINUTE } from '../../util/time.js';
import { expectVersion, printVersion } from '../program.js';
import { installStaged } from '../staging.js';
import { releasing } from './manager.js';
import { maskStockService, reloadSystemd, unmaskStockService } from './stock-service.js';
import { noteUnpacked, takePrograms } from './unpacked.js';

const TIMEOUT_MS = 20 * MINUTE;

/** Over a missing key dnf prints every setting of the repository, its password too. */
export const WITHOUT_LOGINS: Script = sh`sed '/^Problem repository/q; /^$/d; s|//[^/ ]*@|//|g'`;

export const findTool: Script = sh`if command -v dnf >/dev/null; then tool=dnf; else tool=yum; fi`;

/** `quietly COMMAND…` shows the output only of a failure. */
export const defineQuietly: Script = sh`
  quietly() {
    said=$("$@" </dev/null 2>&1) && return
    printf '%s\n' "$said" | ${WITHOUT_LOGINS} | tail -n 12 >&2
    return 1
  }`;

/** Says that a cluster uses the packages, and lists what Quorate did to them. */
export function markerOf(layout: Layout): string {
  return `${layout.state}/rpm-packages`;
}

/** Has fresh metadata and the logs go to a folder of ours. */
export function privateOptions(folder: Script): Script {
  return sh`${['cachedir', 'system_cachedir', 'logdir'].map((option) => sh`--setopt=${option}=${folder}`)}`;
}

/** The server comes first, and it alone need have etcd's version. */
function packagesOf({ variant, version }: AvailableBinary): { names: string[]; server: string; pins: string[] } {
  const [, server = '', ...others] = variant.split(' ');
  return { names: [server, ...others], server, pins: [`${server}-${version}`, ...others] };
}

/** With SYSTEMD_OFFLINE, systemctl ignores a scriptlet's start, stop or restart. It still obeys a preset's `disable`. */
export async function installRpms(layout: Layout, offer: AvailableBinary, host: Host): Promise<void> {
  const { names, server, pins } = packagesOf(offer);
  const marker = markerOf(layout);
  const script = sh`
    ${findTool}
    ${defineQuietly}
    mkdir -p ${layout.state}
    chmod 700 ${layout.state}
    missing=
    for name in ${names}; do
      rpm -q --quiet "$name" || { missing=yes; echo "installed $name"; }
    done >>${marker}
    ${maskStockService(marker)}
    enabled=$(systemctl is-enabled etcd.service 2>/dev/null || true)
    have=$(rpm -q --qf '%{VERSION}' ${server}) || have=
    verb=install
    if [ "$have" = ${offer.version} ]; then
      if [ ! -x /usr/bin/etcd ]; then verb=reinstall; elif [ -z "$missing" ]; then verb=; fi
    elif [ "$(printf '%s\n' "$have" ${offer.version} | sort -V | tail -n 1)" = "$have" ]; then
      verb=downgrade
    fi
    outcome=0
    if [ -n "$verb" ]; then
      quietly "$tool" -qy clean expire-cache
      quietly env SYSTEMD_OFFLINE=1 "$tool" -qy "$verb" ${pins} || outcome=$?
    fi
    if [ "$enabled" = enabled ]; then systemctl -q enable etcd.service; fi
    ${reloadSystemd}
    [ "$outcome" -eq 0 ] || exit "$outcome"
    ${printVersion('/usr/bin')}`;
  const output = await host.run(script, { purpose: `install the RPM of etcd ${offer.version}`, timeoutMs: TIMEOUT_MS });
  expectVersion(output, offer, host.name);
}

/** Takes the programs out of the packages, with no root and without installing them. */
export async function unpackRpms(layout: Layout, offer: AvailableBinary, host: Host): Promise<void> {
  const options = { purpose: `unpack the RPM of etcd ${offer.version}`, timeoutMs: TIMEOUT_MS };
  await installStaged(host, offer, async ({ folder }) => {
    const script = sh`
      ${findTool}
      ${defineQuietly}
      command -v cpio >/dev/null || { echo 'that takes cpio, which is not installed' >&2; exit 1; }
      mkdir ${folder}/.rpm
      cd ${folder}/.rpm
      if [ "$tool" = dnf ]; then set -- dnf download; else set -- yumdownloader; fi
      quietly "$@" -qy ${privateOptions(sh`${folder}/.rpm/cache`)} ${packagesOf(offer).pins}
      quietly rpm -K ./*.rpm || { echo "import the repository's key with rpm --import" >&2; exit 1; }
      for package in ./*.rpm; do rpm2cpio "$package" | cpio -idu --quiet --no-absolute-filenames '*usr/bin/etcd*'; done
      ${takePrograms(sh`usr/bin`, folder, offer)}
      cd ..
      rm -rf .rpm`;
    await host.run(script, options);
  });
  await host.run(noteUnpacked(layout, offer), options);
}

/**
 * rpm, unlike dnf, takes nothing else along, and a package that others need stays.
 * The scriptlets are skipped: they would stop and disable etcd.service, which may be a member by now.
 */
export function removeRpms(layout: Layout): Script {
  const marker = markerOf(layout);
  return releasing(
    marker,
    sh`
      set --
      for name in $names; do
        if rpm -q --quiet "$name"; then set -- "$@" "$name"; fi
      done
      if [ $# -gt 0 ] && ! rpm -e --test "$@" 2>&1 | grep -q 'is needed by'; then rpm -e --noscripts --notriggers "$@"; fi
      ${unmaskStockService(marker)}
      ${reloadSystemd}`,
  );
}
