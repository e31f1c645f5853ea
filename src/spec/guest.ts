import { userDataDir } from '../host/layout.js';
import { isIpAddress, isLoopback } from './address.js';
import { type ClusterInput, type Draft, draftMember } from './member.js';
import type { Report } from './report.js';
import type { MemberInput } from './schema/etcd.js';
import type { GuestInput } from './schema/guests.js';
import { stateHomeOf } from './settings.js';
import type { GuestSpec } from './types.js';

export interface GuestDraft extends Draft {
  spec: GuestSpec;
}

/** Proxies and clients are placed as members are, from those shared settings that make sense for them. */
export function draftGuests(cluster: ClusterInput, report: Report): GuestDraft[] {
  const sections = [
    ['proxy', 'proxies'],
    ['client', 'clients'],
  ] as const;
  return sections.flatMap(([role, section]) => {
    const written = cluster.etcd[section] ?? {};
    return report.keysAt(['etcd', section]).flatMap((name) => {
      const input = Object.hasOwn(written, name) ? written[name] : undefined;
      return input ? [draftGuest({ role, name, input }, cluster, report, ['etcd', section, name])] : [];
    });
  });
}

function draftGuest(
  { role, name, input }: { role: GuestSpec['role']; name: string; input: GuestInput },
  cluster: ClusterInput,
  report: Report,
  path: string[],
): GuestDraft {
  const { source, install, tls, runtime, user, group, clientPort } = cluster.etcd;
  const { mode = 'grpc', port, listen, ...rest } = input;
  const own: MemberInput = {
    ...rest,
    ...(port && { clientPort: port }),
    ...(listen && { listen: { client: listen } }),
  };
  const inherited =
    role === 'proxy'
      ? { runtime: runtime?.type === 'external' ? undefined : runtime, user, group, service: 'etcd-proxy' }
      : // A client runs nothing, so of the runtime only "no root" concerns it.
        {
          runtime: runtime?.type === 'process' ? runtime : undefined,
          user: input.ssh?.user ?? cluster.ssh?.user ?? 'root',
        };
  const etcd = { source, install, tls, clientPort, ...inherited, members: { [name]: own } };
  const draft = draftMember(name, { ...cluster, etcd }, report, path);
  const { host, client } = draft.spec;
  if (!listen?.length && isIpAddress(client.address) && !isLoopback(client.address)) client.listen.push('127.0.0.1');
  const dataDir = host.privileged
    ? `/var/lib/etcd-proxy/${cluster.name}-${name}`
    : userDataDir(cluster.name, `${role}-${name}`, stateHomeOf(host));
  return { ...draft, spec: { ...draft.spec, dataDir, role, ...(role === 'proxy' && { mode }) } };
}
