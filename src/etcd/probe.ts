import { atLeast } from '../catalog/version.js';
import type { Host } from '../host/host.js';
import type { KeyPair } from '../model/certificate.js';
import type { MemberReport } from '../model/cluster.js';
import type { MemberInstance } from '../model/facts.js';
import type { Side } from '../model/settings.js';
import type { Keyring } from '../pki/keyring.js';
import { union } from '../util/data.js';
import { messageOf } from '../util/errors.js';
import { SECOND } from '../util/time.js';
import { EtcdClient } from './client.js';
import { type Endpoint, readClusterVersion } from './dial.js';

export const PROBE_TIMEOUT = 3 * SECOND;

/** `ownPair` is the member's certificate, with which Quorate calls if it has no administrator's. */
export async function endpointOf(
  host: Pick<Host, 'connect'>,
  side: Side,
  keyring: Keyring,
  ownPair?: Partial<KeyPair>,
): Promise<Endpoint> {
  if (side.tls.mode !== 'verified') return { host, side, credentials: {} };
  const admin = await keyring.adminFor(side.tls.trust, side.tls.clientAuth ? ownPair : undefined);
  return { host, side, credentials: keyring.credentialsWith(admin) };
}

/** Asks a running member how it is, and what it knows of the cluster. */
export async function probe(node: MemberInstance, endpoint: Endpoint): Promise<MemberReport> {
  const report: MemberReport = { node: { ...node } };
  let version: Promise<string | undefined> | undefined;
  try {
    await EtcdClient.use(endpoint, PROBE_TIMEOUT, async (client) => {
      const status = await client.status();
      report.node.status = status;
      report.node.complaint = status.leader ? undefined : 'it has no leader';
      if (status.learner) return;
      // It takes a connection of its own, so only the one member that decides it is asked.
      if (status.leader === status.id) version = readClusterVersion(endpoint, PROBE_TIMEOUT).catch(() => undefined);
      if (status.leader) {
        await client.linearizableRead().catch((error: unknown) => {
          report.node.complaint = `it does not serve reads: ${messageOf(error)}`;
        });
      }
      report.entries = await client.members();
      if (!report.node.complaint && !atLeast(status.version, '3.4'))
        status.alarms = union((await client.alarms()).map(({ kind }) => kind));
    });
  } catch (error) {
    report.node.complaint ??= complaintOf(error);
  }
  report.node.healthy = report.node.complaint === undefined;
  return { ...report, version: await version };
}

/** OpenSSL wraps its few telling words in codes and source paths. */
export function complaintOf(error: unknown): string {
  const message = messageOf(error);
  if (/ECONNREFUSED|ECONNRESET|EPIPE|disconnected|was closed/.test(message)) return 'its client port does not answer';
  return /:SSL routines:\w*:([^:]+)/.exec(message)?.[1] ?? message;
}
