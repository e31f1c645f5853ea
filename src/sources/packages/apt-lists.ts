import { type Script, sh } from '../../util/shell.js';

/** What the repositories have of one package, as Debian versions. */
export interface Listing {
  candidate?: string;
  /** Newest first. */
  available: string[];
}

export interface Catalog {
  listings: Map<string, Listing>;
  /** What apt said, if it could not bring its lists up to date. */
  complaint?: string;
}

/** Hooks would change the host, and the other indexes are large and of no use here. */
const PRIVATE_SETTINGS = [
  ...['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'].map((hook) => `#clear APT::Update::${hook};`),
  ...['Translations', 'DEP-11', 'DEP-11-icons-small', 'DEP-11-icons', 'CNF', 'Contents-deb'].map(
    (index) => `#clear Acquire::IndexTargets::deb::${index};`,
  ),
  '#clear Acquire::IndexTargets::deb-src;',
];

/** `1:3.4.23-4+b4` gives `3.4.23`. */
export function upstreamOf(debianVersion: string | undefined): string | undefined {
  return /^(?:\d+:)?(\d+\.\d+\.\d+)/.exec(debianVersion ?? '')?.[1];
}

/** Run as root, apt-cache would otherwise rewrite its cache. */
const READ_ONLY: Script = sh`-o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=`;

/** Prints what `parseCatalog` reads. */
export function printCatalog(names: string[], options: Script = READ_ONLY): Script {
  return sh`apt-cache ${options} policy ${names} 2>&1 || true`;
}

/** Options that make apt keep its lists in `folder`. */
export function privateOptions(folder: string | Script): Script {
  return sh`-c ${folder}/apt.conf -o Dir::State::Lists=${folder}/lists -o Dir::Cache=${folder}/cache -o Dir::Cache::pkgcache=pkgcache.bin`;
}

/** Fills `folder` with fresh lists, without root. Where a repository does not answer, the host's own lists stand in. */
export function refreshPrivately(folder: string | Script, seconds: number): Script {
  return sh`
    mkdir -p ${folder}/lists/partial ${folder}/cache
    printf '%s\n' ${PRIVATE_SETTINGS} >${folder}/apt.conf
    eval "$(apt-config shell system_lists Dir::State::Lists/d)"
    cp -p "$system_lists"*Release* "$system_lists"*_Packages* ${folder}/lists 2>/dev/null || true
    timeout ${seconds} apt-get ${privateOptions(folder)} -qq -o Acquire::Retries=0 update </dev/null 2>&1 ||
      echo 'E: the package lists could not be updated'`;
}

/** The catalog as the repositories have it now, leaving the host as it was. */
export function printFreshCatalog(names: string[]): Script {
  const folder = sh`"$scratch"`;
  return sh`(
    scratch=$(mktemp -d) || exit 0
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 1' HUP INT PIPE TERM
    chmod 755 "$scratch"
    ${refreshPrivately(folder, 40)}
    ${printCatalog(names, privateOptions(folder))}
  )`;
}

export function parseCatalog(output: string): Catalog {
  const listings = new Map<string, Listing>();
  for (const [, name = '', body = ''] of output.matchAll(/^(\S+):\n((?: .*\n?)+)/gm)) {
    const available = [...body.matchAll(/^ (?:\*{3}| {3}) (\S+) (-?\d+).*\n((?: {6,}.*\n?)*)/gm)]
      // A negative priority forbids a version, and one that only dpkg knows of cannot be downloaded.
      .filter(([, , priority, origins = '']) => Number(priority) >= 0 && / Packages$/m.test(origins))
      .map(([, version = '']) => version);
    listings.set(name, { candidate: /^ {2}Candidate: (\d\S*)/m.exec(body)?.[1], available });
  }
  return { listings, complaint: /^(?:E: |W: (?=Failed to fetch))(.+)/m.exec(output)?.[1]?.replace(/\/\/\S*@/g, '//') };
}

/** The Debian version to take for an etcd version: apt's own choice if that fits, else the newest that does. */
export function revisionOf(catalog: Catalog, name: string, version: string): string | undefined {
  const { candidate, available = [] } = catalog.listings.get(name) ?? {};
  const fitting = available.filter((revision) => upstreamOf(revision) === version);
  return fitting.find((revision) => revision === candidate) ?? fitting[0];
}

/** Arguments for apt-get, unless one of the packages cannot be had. Only the server must be of the version. */
export function pinsFor(catalog: Catalog, names: string[], server: string, version: string): string[] | undefined {
  const pins = names.map((name) => {
    const fallback = name === server ? undefined : catalog.listings.get(name)?.candidate;
    const revision = revisionOf(catalog, name, version) ?? fallback;
    return revision && `${name}=${revision}`;
  });
  return pins.every((pin): pin is string => Boolean(pin)) ? pins : undefined;
}
