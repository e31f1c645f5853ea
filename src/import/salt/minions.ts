import { groupByProcess, type Identity } from '../identity.js';
import type { Outside } from '../outside.js';
import { reachable } from '../urls.js';
import { Field, type Notes } from './field.js';
import type { Layer } from './layers.js';
import { mapNode, merge, type Node, nodeAt, textAt } from './node.js';
import { References } from './reclass/references.js';

/** One host's view of the pillars. */
export interface Minion {
  etcd: Field;
  kubernetes: Field;
  /** `linux:system:name` */
  name: Field;
  /** Its ID. */
  machine?: string;
  /** What a reclass model calls its own address. */
  address?: string;
}

const OWN_ADDRESS = ['_param:single_address', '_param:cluster_local_address'];
const ADDRESSES = [
  'etcd:server:bind:host',
  'etcd:service:initial_advertise_peer_urls',
  'kubernetes:pool:address',
  'kubernetes:pool:kubelet:address',
  ...OWN_ADDRESS,
  'kubernetes:master:apiserver:address',
];
const HOST_NAMES = ['linux:system:name', 'kubernetes:pool:host:name', 'kubernetes:master:host:name'];

/** Layers that name different hosts stay apart, and the others apply to each. */
export function minionsOf(layers: Layer[], outside: Outside, notes: Notes): Minion[] {
  let previous: Node | undefined;
  return groupByProcess(layers, (layer) => identify(layer, outside)).map((own) => {
    let pillar = own.map((layer) => layer.pillar).reduce((all, next) => merge(all, next));
    // A file that gives only another `bind:host` is meant to go over the one before it.
    if (isPartial(pillar) && own.every(({ origin }) => origin === 'sls')) pillar = merge(previous, pillar);
    previous = mapNode(pillar.at, [['etcd', nodeAt(pillar, ['etcd']) ?? mapNode(pillar.at)]]);
    const lookUp = resolver(pillar, own, outside);
    const field = (path: string, prepare = (found?: Node) => found) => {
      const node = prepare(lookUp(path));
      return new Field(path, node, node?.at ?? pillar.at, notes);
    };
    return {
      etcd: field('etcd', withLookup),
      kubernetes: field('kubernetes'),
      name: field('linux:system:name'),
      machine: own.findLast(({ machine }) => machine)?.machine,
      address: OWN_ADDRESS.map((path) => field(path).peek()).find(Boolean),
    };
  });
}

/** etcd-formula takes its keys under `lookup` too, and lets those outside it win. */
function withLookup(etcd?: Node): Node | undefined {
  const lookup = nodeAt(etcd, ['lookup']);
  if (etcd?.kind !== 'map' || !lookup) return etcd;
  return merge(
    lookup,
    mapNode(
      etcd.at,
      [...etcd.entries].filter(([key]) => key !== 'lookup'),
    ),
  );
}

function isPartial(pillar: Node): boolean {
  return textAt(pillar, 'etcd:server:bind:host') !== undefined && !nodeAt(pillar, ['etcd', 'server', 'members']);
}

function resolver(pillar: Node, layers: Layer[], outside: Outside): (path: string) => Node | undefined {
  const origins = new Set(layers.map(({ origin }) => origin));
  if (!origins.has('reclass') && !origins.has('sls')) return (path) => nodeAt(pillar, path.split(':'));
  const references = new References(pillar, outside, origins.has('reclass'));
  return (path) => references.lookUp(path, pillar.at);
}

function identify(layer: Layer, outside: Outside): Identity {
  const { pillar, machine } = layer;
  const { file } = pillar.at;
  if (machine) return { file, name: machine, peers: [machine] };
  const lookUp = resolver(pillar, [layer], outside);
  // What `--set` gives is the same for every layer, and so tells none apart.
  const own = (path: string): string | undefined => {
    const node = nodeAt(pillar, path.split(':')) && lookUp(path);
    return node?.kind === 'scalar' ? node.text : undefined;
  };
  const host = HOST_NAMES.map(own).find(Boolean);
  const address = ADDRESSES.map(own).find(reachable);
  const listed = own('etcd:service:initial_cluster')
    ?.split(',')
    .map((entry) => entry.replace(/=.*/s, '').trim());
  return { file, name: own('etcd:service:name') ?? host, address, peers: listed ?? (host ? [host] : []) };
}
