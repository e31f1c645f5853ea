import { posix } from 'node:path';
import { adminPairOf, urlOf } from '../etcd/settings.js';
import type { Facts, Machine } from '../observe/facts.js';
import { emptyKit, type Kit } from '../observe/kit.js';
import type { Spec } from '../spec/types.js';
import { serverAuthorities } from './authority.js';
import { endpointsOf } from './front.js';
import { outfitOf } from './guests.js';
import { equip } from './kits.js';
import { environmentOf, type Reach } from './profile.js';
import { type Change, changeOf } from './step.js';
import { type DeclaredNode, declaredNodes, hasQuorum } from './view.js';

export const TOOLS = 'tools';

/** The one whose etcd a host's link, alternatives and profile are for: its first client, or else whoever asks. */
export function toolOwnerOf(facts: Facts, machine: Machine): DeclaredNode | undefined {
  const here = [...declaredNodes(facts), ...facts.guests].filter((node) => node.machine === machine.id);
  const client = facts.guests.find((guest) => guest.machine === machine.id && guest.declared.member.role === 'client');
  return client ?? here.find(({ declared }) => declared.member.install);
}

export function equipTools(spec: Spec, facts: Facts): Change[] {
  if (!hasQuorum(facts)) return [];
  return changeOf(
    facts.machines.flatMap((machine) => {
      const kit = toolsOf(spec, facts, machine);
      return kit ? equip(machine, kit) : [];
    }),
  );
}

function toolsOf(spec: Spec, facts: Facts, machine: Machine): Kit | undefined {
  const owner = toolOwnerOf(facts, machine);
  const guest = facts.guests.find((candidate) => candidate === owner);
  // A member's link follows what it runs, so it moves with the upgrade and not before.
  const running = guest ? guest.declared.offer.installed && guest.declared.offer : owner?.settings;
  if (!owner || !running) return undefined;
  const { prefix, alternatives, profile = true } = owner.declared.member.install ?? {};
  const target = posix.dirname(running.program);
  const link = prefix === undefined ? undefined : { path: `${prefix}/current`, target };
  const home = link?.path ?? target;
  const { reach, bundles } = guest
    ? { reach: outfitOf(facts, guest)?.reach, bundles: [] }
    : memberReach(facts, owner, machine);
  const path = machine.host.privileged
    ? `/etc/profile.d/quorate-${spec.name}.sh`
    : `${machine.layout.config}/profile.sh`;
  return {
    ...emptyKit(TOOLS, 'the links and login profile'),
    files: profile ? [{ path, content: environmentOf(running, reach, home), mode: '644' }] : [],
    bundles: profile ? bundles : [],
    link,
    alternatives: alternatives === undefined ? undefined : { home, priority: alternatives },
    folders: prefixedFolders(facts, machine),
  };
}

function memberReach(
  facts: Facts,
  node: DeclaredNode,
  { layout }: Machine,
): { reach?: Reach; bundles: Kit['bundles'] } {
  const endpoints = endpointsOf(facts).map(({ client }) => urlOf(client));
  const pair = node.settings && adminPairOf(node.settings, node.declared.member.client.tls);
  if (!pair) return { reach: { endpoints, tls: node.settings?.client.secure ? 'auto' : 'none' }, bundles: [] };
  const bundle = { path: `${layout.config}/ca.crt`, trust: serverAuthorities(facts) };
  return { reach: { endpoints, tls: { pair, servers: bundle.path } }, bundles: [bundle] };
}

/** A prefix may hold other things, so only the versions that were put there are ever removed from it. */
function prefixedFolders(facts: Facts, machine: Machine): string[] {
  return [...declaredNodes(facts), ...facts.guests]
    .filter(
      ({ machine: own, declared }) => own === machine.id && declared.member.install?.prefix && declared.offer.installed,
    )
    .map(({ declared }) => posix.dirname(declared.offer.program));
}
