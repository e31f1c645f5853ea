import { HostPool } from '../../host/pool.js';
import type { Usage } from '../../host/transport.js';
import type { ApplyOptions, PlanOptions } from '../../operations/options.js';
import type { Spec } from '../../spec/types.js';
import { type Globals, readSpec } from '../globals.js';

// A login takes longer than loading the planners, so these two commands start the first before the second.

export async function plan(globals: Globals, options: PlanOptions & { check?: boolean }): Promise<void> {
  const spec = await readSpec(globals);
  const hosts = connectEarly(spec);
  await (await import('./change.js')).plan(globals, spec, hosts, options);
}

export async function apply(globals: Globals, options: Pick<ApplyOptions, 'allow' | 'expect'>): Promise<void> {
  const spec = await readSpec(globals);
  const hosts = connectEarly(spec, { bulk: true });
  await (await import('./change.js')).apply(globals, spec, hosts, options);
}

function connectEarly({ etcd }: Spec, ofMembers: Usage = {}): HostPool {
  const hosts = new HostPool();
  for (const { host } of etcd.members) hosts.get(host, ofMembers);
  hosts.open([...etcd.members, ...etcd.clientsAndProxies].map(({ host }) => host));
  return hosts;
}
