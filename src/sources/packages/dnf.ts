// dnf, and yum where there is no dnf.
import { posix } from 'node:path';
import { compareVersions, exactVersion } from '../../catalog/version.js';
import type { HostReader } from '../../host/host.js';
import type { AvailableBinary } from '../../model/binary.js';
import type { Obstacle } from '../../util/errors.js';
import { lines, type Script, sh } from '../../util/shell.js';
import { usesManager } from './detect.js';
import {
  findTool,
  installRpms,
  markerOf,
  privateOptions,
  removeRpms,
  unpackRpms,
  WITHOUT_LOGINS,
} from './dnf-install.js';
import {
  markersLike,
  type PackageManager,
  type PackageOrder,
  type Present,
  programFolder,
  sharedVersion,
} from './manager.js';
import { parseUnpacked, printUnpacked } from './unpacked.js';

const PACKAGE_NAME = /^\w[\w+.-]*$/;
const LIST_TIMEOUT_SECONDS = 100;

export const dnf: PackageManager = {
  name: 'dnf',
  inspect,
  install: ({ layout, privileged }, offer, host) => (privileged ? installRpms : unpackRpms)(layout, offer, host),
  uninstall: removeRpms,
  markerOf,
};

async function inspect(order: PackageOrder, host: HostReader): Promise<AvailableBinary | Obstacle | undefined> {
  const { layout, privileged, source } = order;
  const names = source.names ?? ['etcd'];
  const misnamed = names.find((name) => !PACKAGE_NAME.test(name));
  const output = await host.ask(
    lines(
      sh`${usesManager('dnf')} || exit 0; ${findTool}; echo "tool $tool"`,
      !misnamed && (privileged ? printInstalled(names, markerOf(layout)) : printUnpacked(layout)),
    ),
  );
  const tool = /^tool (dnf|yum)$/m.exec(output)?.[1];
  if (tool === undefined) return undefined;
  if (misnamed) return { problem: `"${misnamed}" is not the name of an RPM package`, hint: 'Correct source.names.' };

  const variant = ['dnf', ...names].join(' ');
  const present = privileged ? installedIn(output, names, posix.basename(layout.state)) : unpackedIn(output, variant);
  const stays = present && (order.version ?? present.version) === present.version;
  const version = stays ? present.version : await choose(tool, names, order.version, present, host);
  if (typeof version !== 'string') return version;
  if (present?.sharedWith.length && present.version !== version)
    return sharedVersion(present.version, present.sharedWith, version);
  const folder = programFolder(order, version);
  return {
    version,
    program: `${folder}/etcd`,
    etcdctl: `${folder}/etcdctl`,
    installed: present?.version === version && present.complete,
    overwritten: privileged,
    origin: `${tool} (${names.join(', ')})`,
    variant,
  };
}

function printInstalled(names: string[], marker: string): Script {
  return sh`
    rpm -q --qf 'package %{NAME} %{VERSION}\n' ${names}
    if [ -x /usr/bin/etcd ]; then echo program; fi
    for marker in ${markersLike(marker)}; do
      if [ -f "$marker" ]; then printf 'user %s\n' "$(basename "\${marker%/*}")"; fi
    done`;
}

function installedIn(output: string, names: string[], cluster: string): Present | undefined {
  const versions = new Map([...output.matchAll(/^package (\S+) (\S+)$/gm)].map(([, name, version]) => [name, version]));
  const version = /^\d+\.\d+\.\d+/.exec(versions.get(names[0]) ?? '')?.[0];
  if (version === undefined) return undefined;
  const users = [...output.matchAll(/^user (.+)$/gm)].map(([, user = '']) => user);
  const complete = /^program$/m.test(output) && users.includes(cluster) && names.every((name) => versions.has(name));
  return { version, complete, sharedWith: users.filter((user) => user !== cluster) };
}

function unpackedIn(output: string, variant: string): Present | undefined {
  const unpacked = parseUnpacked(output);
  if (unpacked?.variant !== variant) return undefined;
  return { version: unpacked.version, complete: unpacked.hasServer && unpacked.hasClient, sharedWith: [] };
}

/** The host's metadata will do for an exact version that it knows. The newest is always asked afresh. */
async function choose(
  tool: string,
  names: string[],
  wanted: string | undefined,
  present: Present | undefined,
  host: HostReader,
): Promise<string | Obstacle> {
  const [server = ''] = names;
  const exact = exactVersion(wanted);
  if (exact && versionsIn(await host.ask(printList(server, sh`-C --setopt=logdir="$scratch"`)), server).includes(exact))
    return exact;

  const listing = await host.ask(printList(server, privateOptions(sh`"$scratch"`)));
  const versions = [...new Set([...versionsIn(listing, server), ...(present ? [present.version] : [])])].sort(
    compareVersions,
  );
  const choice = versions.findLast((version) => version === (exact ?? version));
  if (choice) return choice;
  const complaint = /^(?:Error|Failed|Cannot|Could not)(?!.*No matching).{0,200}/m.exec(listing)?.[0];
  const lack = versions.length > 0 ? `${server} ${exact}; it has ${versions.join(', ')}` : `package ${server}`;
  return {
    problem: `${tool} has no ${lack}${complaint ? ` (${complaint})` : ''}`,
    hint: "Check etcd.version, source.names and the host's repositories, or use the release source.",
  };
}

/** This one form means the same to yum, dnf 4 and dnf 5. */
function printList(name: string, options: Script): Script {
  return sh`
    ${findTool}
    scratch=$(mktemp -d) || exit
    timeout ${LIST_TIMEOUT_SECONDS} "$tool" -qy ${options} list --showduplicates ${name} </dev/null 2>&1 | ${WITHOUT_LOGINS}
    rm -rf "$scratch"`;
}

/** A long name pushes the version onto the next line. */
function versionsIn(listing: string, name: string): string[] {
  return [...listing.matchAll(/^(\S+)\.(?!src\s)\w+\s+(?:\d+:)?(\d+\.\d+\.\d+)-/gm)].flatMap(
    ([, found, version = '']) => (found === name ? [version] : []),
  );
}
