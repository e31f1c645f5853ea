import { posix } from 'node:path';
import { exactVersion } from '../../catalog/version.js';
import type { HostReader } from '../../host/host.js';
import type { AvailableBinary } from '../../model/binary.js';
import type { Obstacle } from '../../util/errors.js';
import { lines, sh } from '../../util/shell.js';
import { type Catalog, parseCatalog, printCatalog, printFreshCatalog, revisionOf, upstreamOf } from './apt-lists.js';
import { hasClient, nameSets, variantOf } from './apt-names.js';
import { lacking, markerOf, parseSystemState, printSystemState, type SystemState } from './apt-state.js';
import { installPackages, removePackages } from './apt-system.js';
import { unpackPackages } from './apt-unpacked.js';
import { usesManager } from './detect.js';
import { type PackageManager, type PackageOrder, type Present, programFolder, sharedVersion } from './manager.js';
import { parseUnpacked, printUnpacked } from './unpacked.js';

const PACKAGE_NAME = /^[a-z0-9][a-z0-9+.-]+$/;

interface Choice {
  names: string[];
  version: string;
}

type PresentChoice = Choice & Present;

export const apt: PackageManager = {
  name: 'apt',
  inspect,
  install: ({ layout, privileged }, offer, host) =>
    (privileged ? installPackages : unpackPackages)(layout, offer, host),
  uninstall: removePackages,
  markerOf,
};

/** Only a host that does not have what the file asks for costs a second round trip, for apt's slow lists. */
async function inspect(order: PackageOrder, host: HostReader): Promise<AvailableBinary | Obstacle | undefined> {
  const { layout, privileged, version } = order;
  const sets = nameSets(order.source.names);
  const misnamed = sets.flat().find((name) => !PACKAGE_NAME.test(name));
  const output = await host.ask(
    lines(
      sh`${usesManager('apt')} || exit 0; echo apt`,
      !misnamed && (privileged ? printSystemState(sets.flat(), layout) : printUnpacked(layout)),
    ),
  );
  if (!/^apt$/m.test(output)) return undefined;
  if (misnamed) return { problem: `"${misnamed}" is not the name of a Debian package`, hint: 'Correct source.names.' };

  const present = privileged ? installedIn(parseSystemState(output), sets, order) : unpackedIn(output, sets);
  if (present && (version === undefined || version === present.version))
    return offerOf(order, present, present.complete);

  const choice = await choose(present ? [present.names] : sets, version, present, host);
  if ('problem' in choice) return choice;
  if (present?.version === choice.version) return offerOf(order, present, present.complete);
  if (present?.sharedWith.length) return sharedVersion(present.version, present.sharedWith, choice.version);
  return offerOf(order, choice, false);
}

function installedIn(state: SystemState, sets: string[][], { layout }: PackageOrder): PresentChoice | undefined {
  const cluster = posix.basename(layout.state);
  for (const names of sets) {
    const version = state.packages.get(names[0] ?? '')?.version;
    if (version === undefined) continue;
    const inPlace = lacking(state, names, version).length === 0 && !state.interrupted;
    const complete = inPlace && state.users.includes(cluster) && names.every((name) => state.packages.get(name)?.held);
    return { names, version, complete, sharedWith: state.users.filter((user) => user !== cluster) };
  }
  return undefined;
}

function unpackedIn(output: string, sets: string[][]): PresentChoice | undefined {
  const unpacked = parseUnpacked(output);
  const names = sets.find((set) => variantOf(set) === unpacked?.variant);
  if (!unpacked || !names) return undefined;
  const complete = unpacked.hasServer && (unpacked.hasClient || !hasClient(names));
  return { names, version: unpacked.version, complete, sharedWith: [] };
}

/** The host's lists will do for an exact version that they know. The candidate is always asked afresh. */
async function choose(
  sets: string[][],
  wanted: string | undefined,
  present: PresentChoice | undefined,
  host: HostReader,
): Promise<Choice | Obstacle> {
  const exact = exactVersion(wanted);
  const known = exact && choiceIn(parseCatalog(await host.ask(printCatalog(sets.flat()))), sets, exact);
  if (known) return known;
  const catalog = parseCatalog(await host.ask(printFreshCatalog(sets.flat())));
  const choice = choiceIn(catalog, sets, exact);
  if (choice) return choice;
  return exact === undefined && present ? present : unavailable(catalog, sets, exact, present);
}

function choiceIn(catalog: Catalog, sets: string[][], exact: string | undefined): Choice | undefined {
  for (const names of sets) {
    const [server = ''] = names;
    const version = exact ?? upstreamOf(catalog.listings.get(server)?.candidate);
    const complete = names.every((name) => catalog.listings.get(name)?.candidate);
    if (version && complete && revisionOf(catalog, server, version)) return { names, version };
  }
  return undefined;
}

function unavailable(catalog: Catalog, sets: string[][], exact: string | undefined, present?: PresentChoice): Obstacle {
  const known = (name: string | undefined): boolean => catalog.listings.get(name ?? '')?.candidate !== undefined;
  const names = sets.find(([server]) => known(server)) ?? sets[0] ?? [];
  const trouble = catalog.complaint ? ` (${catalog.complaint})` : '';
  const unknown = names.filter((name) => !known(name));
  if (unknown.length > 0) {
    return {
      problem: `apt has no package ${unknown.join(' or ')}${trouble}`,
      hint: "Check the host's apt sources and source.names, or use the release source.",
    };
  }
  const listed = catalog.listings.get(names[0] ?? '')?.available.map(upstreamOf) ?? [];
  const versions = [...new Set([...listed, present?.version])].filter((version) => version !== undefined);
  return {
    problem: `apt has no ${names[0]} ${exact ?? 'with an etcd version'}; it has ${versions.join(', ') || 'none'}${trouble}`,
    hint: 'Set etcd.version to one of those, add a repository that has this one, or use the release source.',
  };
}

function offerOf(order: PackageOrder, { names, version }: Choice, installed: boolean): AvailableBinary {
  const folder = programFolder(order, version);
  return {
    version,
    program: `${folder}/etcd`,
    etcdctl: hasClient(names) ? `${folder}/etcdctl` : undefined,
    installed,
    overwritten: order.privileged,
    origin: `apt (${names.join(', ')})`,
    variant: variantOf(names),
  };
}
