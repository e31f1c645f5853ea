import { isLoopback } from '../../../util/address.js';
import { flagsAt, type Instance } from '../../model.js';
import { DATA_DIR } from './etcd-server.js';
import { numbered, type Roles } from './kubernetes-nodes.js';
import { memberFlags } from './peers.js';
import type { Wishes } from './sources.js';

const POD_DATA_DIR = '/mnt/master-pd/var/etcd/data';

/** One member of the etcd that salt-formula-kubernetes points at, for when no pillar of etcd describes it. */
export function impliedEtcd(all: Roles[], wishes: Wishes): Instance | undefined {
  const roles =
    all.find(({ master, peers }) => master && peers.length > 0) ?? all.find(({ peers }) => peers.length > 0);
  const peers = (roles?.peers ?? []).map((peer, at) => ({ ...peer, name: peer.name || numbered('etcd', at) }));
  const [first] = peers;
  const etcd = roles?.master?.get('etcd') ?? roles?.pool?.get('master:etcd');
  if (!roles || !first || !etcd) {
    const field = all[0]?.master ?? all[0]?.pool;
    field?.fail('names no member of etcd', "Add the pillar with `etcd:server`, or a master's with `etcd:members`.");
    return undefined;
  }
  if (roles.peers.some(({ name }) => !name))
    etcd.warn('has members without names, so they are numbered', 'Check `etcd.members`.');
  // Early revisions ran etcd themselves, in pods; later ones leave it to salt-formula-etcd.
  const ranPods = ['name', 'host', 'token'].some((key) => etcd.get(key).present);
  const version = etcd.get('version').setting();
  const ssl = etcd.get('ssl:enabled');
  if (ssl.truth())
    ssl.fail(
      'is set, and only the pillar of etcd says where its certificates are',
      'Add the pillar with `etcd:server`.',
    );
  if (ranPods && !version) {
    const hint = 'For a new etcd, remove `existing` and `dataDir`, and name a version with --set etcd.version=…';
    etcd.warn("is all that is known of etcd. The formula's own pods ran etcd 2.2, which cannot be taken over", hint);
  } else if (!ranPods) {
    etcd.warn(
      "is all that is known of etcd, so salt-formula-etcd's layout is assumed",
      'Add the pillar with `etcd:server`.',
    );
  }
  return {
    place: first.at,
    flags: memberFlags(first, peers, false, etcd.at),
    defaults: flagsAt(etcd.at, { 'data-dir': version || !ranPods ? DATA_DIR : POD_DATA_DIR }),
    host: isLoopback(first.host) ? roles.master?.get('apiserver:address').peek() : undefined,
    version,
    settings: { source: version || wishes.version ? 'release' : 'path' },
  };
}
