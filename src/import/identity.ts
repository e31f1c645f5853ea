import { dirname, resolve, sep } from 'node:path';
import { itemsOf } from '../catalog/options/values.js';
import type { Instance } from './model.js';

/** What tells one process from another. A layer with neither a name nor an address is shared. */
export interface Identity {
  file: string;
  name?: string;
  /** Its advertised peer URLs, or its machine. */
  address?: string;
  clientUrls?: string;
  /** The names in the initial cluster that it states. */
  peers: string[];
  /** It is a proxy or a client. */
  clientOrProxy?: boolean;
}

/**
 * The layers of each process, in their order. A shared layer goes to the processes whose files lie nearest to it:
 * to all of them in a flat folder, and to one where each host has a folder.
 */
export function groupByProcess<Layer>(layers: Layer[], identify: (layer: Layer) => Identity): Layer[][] {
  const identities = layers.map(identify);
  const listed = new Set(identities.flatMap(({ peers }) => peers));
  const processes: Identity[][] = [];
  for (const identity of identities.filter((each) => !isShared(each))) {
    const known =
      processes.find((own) => own.some((other) => isSame(identity, other))) ??
      processes.findLast((own) => own.every((other) => mayBeSame(identity, other, listed)));
    if (known) known.push(identity);
    else processes.push([identity]);
  }
  if (processes.length === 0) return layers.length > 0 ? [layers] : [];
  const groups = processes.map((own) => new Set(own));
  for (const shared of identities.filter(isShared)) {
    const nearness = processes.map((own) => Math.max(...own.map(({ file }) => commonFolders(file, shared.file))));
    const nearest = Math.max(...nearness);
    for (const [index, group] of groups.entries()) if (nearness[index] === nearest) group.add(shared);
  }
  return groups.map((group) => layers.filter((_, index) => group.has(identities[index] as Identity)));
}

/** What flags say of their process. */
export function identityIn(
  file: string,
  value: (flag: string) => string | undefined,
  { role, host, machine }: Pick<Instance, 'role' | 'host' | 'machine'>,
): Identity {
  const peers = itemsOf(value('initial-cluster') ?? '').map((entry) => entry.split('=')[0]?.trim() ?? '');
  if (!role && !/^(on|readonly)$/.test(value('proxy') ?? ''))
    return {
      file,
      peers,
      name: value('name') || undefined,
      clientUrls: value('advertise-client-urls') || undefined,
      address: value('initial-advertise-peer-urls') || (host ?? machine),
    };
  // Proxies often keep one name and one unused peer URL between them, and never are the member beside them.
  const address = `${role ?? 'v2'} ${host ?? machine ?? value('advertise-client-urls') ?? file}`;
  return { file, peers, name: address, address, clientOrProxy: true };
}

export function isShared({ name, address }: Identity): boolean {
  return name === undefined && address === undefined;
}

function isSame(a: Identity, b: Identity): boolean {
  return a.name !== undefined && b.name !== undefined
    ? a.name === b.name
    : a.address !== undefined && a.address === b.address;
}

/** A later layer may be the first to name a process or to give its address, or may rename one that has its URLs. */
function mayBeSame(later: Identity, earlier: Identity, listed: Set<string>): boolean {
  if (later.file === earlier.file || later.clientOrProxy || earlier.clientOrProxy) return false;
  if (later.address !== undefined && earlier.address !== undefined && later.address !== earlier.address) return false;
  if (later.name === undefined || earlier.name === undefined) return true;
  if (listed.has(later.name) && listed.has(earlier.name)) return false;
  return earlier.clientUrls !== undefined && [undefined, earlier.clientUrls].includes(later.clientUrls);
}

export function commonFolders(a: string, b: string): number {
  const [left = [], right = []] = [a, b].map((file) => dirname(resolve(file)).split(sep));
  const differing = left.findIndex((folder, index) => folder !== right[index]);
  return differing === -1 ? left.length : differing;
}
