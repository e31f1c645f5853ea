import { posix } from 'node:path';
import type { Supervision } from '../../foreign/supervision.js';
import type { HostReader } from '../../host/host.js';
import type { Data, DataMap } from '../../import/model.js';
import { detectRuntime } from '../../runtimes/index.js';
import { NAME_PATTERN } from '../../spec/names.js';
import { sh } from '../../util/shell.js';
import type { Sighting } from './discover.js';

export async function placementOf(
  sighting: Sighting,
  { supervisors, container }: Supervision,
  name: string,
): Promise<DataMap> {
  const { reader, process, crowded } = sighting;
  const [source, account, init, login] = await Promise.all([
    container?.image ? { type: 'image', ref: container.image } : sourceOf(process.program, reader),
    accountOf(process, reader),
    detectRuntime(reader),
    reader.ask(sh`id -u`),
  ]);
  if (!container && (!init || login !== '0\n')) return { source, runtime: 'process' };
  const [outermost] = supervisors;
  const manifests = outermost?.type === 'static-pod' ? posix.dirname(outermost.manifest) : undefined;
  const runtime = container && {
    type: container.runtime,
    manifests: manifests === '/etc/kubernetes/manifests' ? undefined : manifests,
  };
  const own = outermost && 'name' in outermost && NAME_PATTERN.test(outermost.name) ? outermost.name : `etcd-${name}`;
  // A unit's container keeps its name when it stops. A plain unit's name is how a member that is down is found.
  const inUnit = outermost?.type === 'unit';
  const service =
    inUnit && container?.name === 'etcd' ? `etcd-${name}` : crowded || (inUnit && !container) ? own : undefined;
  return { source, runtime, service, ...account };
}

async function sourceOf(program: string, host: HostReader): Promise<Data> {
  const [owner, hasClient] = await Promise.all([
    host.ask(sh`if owner=$(dpkg-query -S ${program}); then echo "\${owner%%:*}"
elif owner=$(rpm -qf --queryformat '%{NAME}' ${program}); then echo "$owner"; fi`),
    host.ask(sh`[ -x /usr/bin/etcdctl ] && echo yes`),
  ]);
  const name = owner.trim();
  if (program !== '/usr/bin/etcd' || !/^[\w.+-]+$/.test(name)) return { type: 'path', dir: posix.dirname(program) };
  const usual = name === 'etcd' || (name === 'etcd-server' && hasClient !== '');
  return usual ? 'package' : { type: 'package', names: [name] };
}

/** An ID that only an image knows has no name, and the takeover gives the data to the default user. */
async function accountOf({ uid, gid }: Sighting['process'], host: HostReader): Promise<DataMap> {
  const [passwd, groups] = await Promise.all([host.ask(sh`getent passwd ${uid}`), host.ask(sh`getent group ${gid}`)]);
  const [user, , , ownGid] = passwd.split(':');
  const [group] = groups.split(':');
  return user ? { user, group: gid === ownGid || !group ? undefined : group } : {};
}
