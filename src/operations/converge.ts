import { HostPool } from '../host/pool.js';
import type { Usage } from '../host/transport.js';
import type { Plan } from '../model/planned.js';
import type { Spec } from '../spec/types.js';
import type { ApplyOptions, ApplyResult, PlanOptions } from './options.js';

// A login takes longer than loading the planners, so these two operations start the first before the second.

/** What `apply` would do. Changes nothing. */
export async function plan(spec: Spec, options: PlanOptions = {}): Promise<Plan> {
  const hosts = connectEarly(spec);
  return (await import('./converge-hosts.js')).planOn(hosts, spec, options);
}

/** Brings the cluster to what the file says, as far as that is safe. */
export async function apply(spec: Spec, options: ApplyOptions = {}): Promise<ApplyResult> {
  const hosts = connectEarly(spec, { bulk: true });
  return (await import('./converge-hosts.js')).applyOn(hosts, spec, options);
}

function connectEarly({ etcd }: Spec, ofMembers: Usage = {}): HostPool {
  const hosts = new HostPool();
  for (const { host } of etcd.members) hosts.get(host, ofMembers);
  hosts.open([...etcd.members, ...etcd.clientsAndProxies].map(({ host }) => host));
  return hosts;
}
