import { posix } from 'node:path';
import { adminPairOf, urlOf } from '../etcd/settings.js';
import type { Facts, Machine } from '../observe/facts.js';
import { emptyKit, type Kit } from '../observe/kit.js';
import type { Spec } from '../spec/types.js';
import { serverAuthorities } from './authority.js';
import { type Front, frontOf } from './front.js';
import { reachOf } from './guests.js';
import { equip } from './kits.js';
import { environmentOf, type Reach } from './profile.js';
import { type Change, changeOf } from './step.js';
import { type DeclaredNode, hasQuorum, isGuestNode, type Tenancy, tenanciesOf } from './view.js';

export const TOOLS = 'tools';

/** The one whose etcd a host's link, alternatives and profile are for: its first client, or else whoever asks. */
export function toolOwnerOf(tenants: DeclaredNode[]): DeclaredNode | undefined {
  const client = tenants.find((node) => isGuestNode(node) && node.declared.member.role === 'client');
  return client ?? tenants.find(({ declared }) => declared.member.install);
}

export function equipTools(spec: Spec, facts: Facts): Change[] {
  const owned = tenanciesOf(facts).filter(({ tenants }) => toolOwnerOf(tenants));
  if (owned.length === 0 || !hasQuorum(facts)) return [];
  const front = frontOf(facts);
  return changeOf(
    owned.flatMap((tenancy) => {
      const kit = toolsOf(spec, facts, front, tenancy);
      return kit ? equip(tenancy.machine, kit) : [];
    }),
  );
}

function toolsOf(spec: Spec, facts: Facts, front: Front, { machine, tenants }: Tenancy): Kit | undefined {
  const owner = toolOwnerOf(tenants);
  const guest = owner && isGuestNode(owner) ? owner : undefined;
  // A member's link follows what it runs, so it moves with the upgrade and not before.
  const running = guest ? guest.declared.offer.installed && guest.declared.offer : owner?.settings;
  if (!owner || !running) return undefined;
  const { prefix, alternatives, profile = true } = owner.declared.member.install ?? {};
  const target = posix.dirname(running.program);
  const link = prefix === undefined ? undefined : { path: `${prefix}/current`, target };
  const home = link?.path ?? target;
  const { reach, bundles } = guest
    ? { reach: reachOf(front, guest), bundles: [] }
    : memberReach(facts, front, owner, machine);
  const path = machine.host.privileged
    ? `/etc/profile.d/quorate-${spec.name}.sh`
    : `${machine.layout.config}/profile.sh`;
  return {
    ...emptyKit(TOOLS, 'the links and login profile'),
    files: profile ? [{ path, content: environmentOf(running, reach, home), mode: '644' }] : [],
    bundles: profile ? bundles : [],
    link,
    alternatives: alternatives === undefined ? undefined : { home, priority: alternatives },
    folders: prefixedFolders(tenants),
  };
}

function memberReach(
  facts: Facts,
  front: Front,
  node: DeclaredNode,
  { layout }: Machine,
): { reach?: Reach; bundles: Kit['bundles'] } {
  const endpoints = front.endpoints.map(({ client }) => urlOf(client));
  const pair = node.settings && adminPairOf(node.settings, node.declared.member.client.tls);
  if (!pair) return { reach: { endpoints, tls: node.settings?.client.secure ? 'auto' : 'none' }, bundles: [] };
  const bundle = { path: `${layout.config}/ca.crt`, trust: serverAuthorities(facts) };
  return { reach: { endpoints, tls: { pair, servers: bundle.path } }, bundles: [bundle] };
}

/** A prefix may hold other things, so only the versions that were put there are ever removed from it. */
function prefixedFolders(tenants: DeclaredNode[]): string[] {
  return tenants
    .filter(({ declared }) => declared.member.install?.prefix && declared.offer.installed)
    .map(({ declared }) => posix.dirname(declared.offer.program));
}
