import { hostPort, isIpAddress } from '../../../util/address.js';
import { uniqueBy } from '../../../util/data.js';
import type { DataMap } from '../../model.js';
import { reachable } from '../../urls.js';
import type { Field } from '../field.js';
import type { Minion } from '../minions.js';
import { type Peer, sameHost } from './peers.js';

/** The API server's port in the formula. */
export const SECURE_PORT = '443';

/** A minion's enabled roles, and the etcd members that it knows of. */
export interface Roles {
  minion: Minion;
  master?: Field;
  pool?: Field;
  peers: Peer[];
}

interface Node {
  name?: string;
  host: string;
}

/** `endpoint`, `controlPlane` and `workers`. */
export function readNodes(all: Roles[], port: string, givenEndpoint: string | undefined): DataMap {
  const known = uniqueBy(
    all.flatMap(({ peers }) => peers).filter(({ name }) => name),
    ({ host }) => host,
  );
  const masters = all.flatMap((roles) => (roles.master ? [{ roles, ...masterOf(roles, roles.master) }] : []));
  const servers = all.flatMap(({ pool }) => pool?.first('master:apiserver:members', 'apiserver:members').items() ?? []);
  const listed = servers.flatMap((server) => {
    server.get('name').ignore();
    return reachable(server.get('host').text()) ?? [];
  });
  const described = masters.flatMap(({ node }) => node ?? []);
  const siblings = listed.length > 0 ? [] : masters.flatMap(({ siblings }) => siblings);
  const controls = uniqueBy([...described, ...listed.map((host) => ({ host })), ...siblings], ({ host }) => host)
    .map((node: Node) => ({ ...node, name: node.name ?? known.find(({ host }) => host === node.host)?.name }))
    .filter((node, at, nodes) => !node.name || nodes.findIndex(({ name }) => name === node.name) === at)
    .sort((a, b) => (a.name ?? '').localeCompare(b.name ?? '', 'en', { numeric: true }));
  const workers = all.flatMap(
    (roles) => (roles.pool && workerOf(roles, roles.pool, masters.find((each) => each.roles === roles)?.node)) || [],
  );

  const anchor = (all[0]?.master ?? all[0]?.pool) as Field;
  if (controls.length === 0)
    anchor.fail(
      'names no control plane that other hosts can reach',
      "Add a master's pillar, with its `apiserver:address`.",
    );
  if (controls.length > described.length && siblings.length > 0) {
    anchor.warn(
      'is on a host of etcd, so the other members are taken to be control planes too',
      'Check `controlPlane`.',
    );
  }
  const dialled = [
    ...all.map(({ pool }) => pool && endpointOf(pool, port)),
    ...masters.map(({ shared }) => shared && hostPort(shared, Number(port))),
  ];
  const sole = hostPort(controls[0]?.host ?? '', Number(port));
  const endpoint = givenEndpoint ?? dialled.find(Boolean);
  if (!endpoint && controls.length > 1) {
    const hint = 'Name a load balancer with --set kubernetes.endpoint=HOST:PORT';
    anchor.warn('has no address that leads to all control planes, so the first one serves as the endpoint', hint);
  }
  return {
    endpoint: controls.length > 1 ? (endpoint ?? sole) : endpoint === sole ? undefined : endpoint,
    controlPlane: byName(controls, 'ctl'),
    workers: byName(
      workers.map((node) => controls.find(({ host }) => host === node.host) ?? node),
      'cmp',
    ),
  };
}

interface Master {
  node?: Node;
  /** The formula ran etcd on its masters. */
  siblings: Peer[];
  /** An address that the masters share. */
  shared?: string;
}

function masterOf({ minion, peers }: Roles, master: Field): Master {
  const stated = [master.get('host:name').peek(), minion.name.peek(), master.get('etcd:name').peek()];
  const name = stated.find(Boolean) ?? shortName(minion);
  const address = reachable(master.get('apiserver:address').text());
  const member = peers.find((peer) => sameHost(peer.host, address)) ?? peers.find((peer) => peer.name === name);
  const own = [member?.host, master.get('kubelet:address').peek(), address, minion.address, minion.machine, name];
  const host = own.map(reachable).find(Boolean);
  return {
    node: host ? { name: name ?? member?.name, host } : undefined,
    siblings: member ? peers.filter((peer) => reachable(peer.host)) : [],
    shared: reachable(master.get('apiserver:vip_address').text()) ?? (address === host ? undefined : address),
  };
}

function workerOf({ minion }: Roles, pool: Field, master: Node | undefined): Node | undefined {
  const addresses = [pool.get('address').text(), pool.get('kubelet:address').text(), minion.address];
  const address = addresses.map(reachable).find(Boolean);
  const named = pool.get('host:name');
  const name =
    (address || master || minion.machine ? named.peek() : named.text()) ?? minion.name.peek() ?? shortName(minion);
  const host = address ?? master?.host ?? minion.machine ?? name;
  if (!address && master && !minion.machine)
    pool.warn('names no host of its own, so it goes to the master', 'Add any other nodes under `workers`.');
  if (!host) pool.warn('does not say which hosts it is for', 'Add them under `workers`.');
  return host ? { name, host } : undefined;
}

function endpointOf(pool: Field, port: string): string | undefined {
  const host = reachable(pool.first('master:host', 'apiserver:host').text());
  const own = pool.get('apiserver:secure_port').text();
  return host && hostPort(host, Number(own ?? port));
}

function shortName({ machine }: Minion): string | undefined {
  return machine && !isIpAddress(machine) ? machine.split('.')[0] : undefined;
}

export function numbered(prefix: string, index: number): string {
  return prefix + String(index + 1).padStart(2, '0');
}

/** Kubernetes' names are in lower case. A node that the pillars know only by its address gets a number. */
function byName(nodes: Node[], prefix: string): DataMap {
  return Object.fromEntries(
    nodes.map(({ name, host }, at) => {
      const fallback = isIpAddress(host) ? numbered(prefix, at) : host.replace(/\..*/, '');
      return [(name || fallback).toLowerCase().replaceAll('_', '-'), host];
    }),
  );
}
