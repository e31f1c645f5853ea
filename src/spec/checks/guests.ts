import { GRPC_WITH_AUTH, whyNotThisProxy } from '../../etcd/proxy-needs.js';
import { atLeast } from '../../etcd/version.js';
import { KUBERNETES_NAME, PEER_NAME, SERVER_NAME } from '../../pki/policy.js';
import { addressesOverlap, isWildcard } from '../address.js';
import type { GuestDraft } from '../guest.js';
import { type Draft, SIDES } from '../member.js';
import type { Report } from '../report.js';
import type { TlsSpec } from '../types.js';

export function checkGuests(guests: GuestDraft[], members: Draft[], version: string | undefined, report: Report): void {
  const model = members.find((member) => member.trusts('tls'))?.spec;
  for (const guest of guests) {
    const { name, role, client, mode } = guest.spec;
    if (role === 'client' && [PEER_NAME, SERVER_NAME, KUBERNETES_NAME].includes(name)) {
      report.keyError(guest.path, `the name ${name} is taken by Quorate's own certificates`, 'Choose another.');
    }
    if (model && guest.trusts('tls') && !fits(client.tls, model.client.tls)) {
      const message = `${name} has ${client.tls.type} TLS, which members with ${model.client.tls.type} TLS would not accept`;
      report.error(
        [...guest.path, 'tls'],
        message,
        "Leave it out, or give the paths of `files` that the members' CA signed.",
      );
    }
    if (!mode) continue;
    if (isWildcard(client.address)) {
      report.error(
        [...guest.path, 'address'],
        `nobody can connect to ${client.address}`,
        'Put the wildcard under `listen`.',
      );
    }
    const specs = members.map(({ spec }) => spec);
    const problem =
      version !== undefined && atLeast(version, '3.2')
        ? whyNotThisProxy(mode, specs, version)
        : whyNotThisProxy(mode, specs);
    if (problem) report.error([...guest.path, 'mode'], problem.problem, problem.hint);
    else if (mode === 'grpc' && members[0]?.shared.auth?.enabled && report.trusts([...guest.path, 'mode'])) {
      const message = `auth is enabled, and ${name} is a gRPC proxy: ${GRPC_WITH_AUTH.problem}`;
      report.error([...guest.path, 'mode'], message, GRPC_WITH_AUTH.hint);
    }
    checkPort(guest, [...members, ...guests.slice(0, guests.indexOf(guest)).filter(({ spec }) => spec.mode)], report);
  }
}

function fits(own: TlsSpec, members: TlsSpec): boolean {
  if (own.type === 'managed' && members.type === 'managed') return own.ca?.cert === members.ca?.cert;
  return own.type === members.type || (own.type === 'files' && members.type === 'managed');
}

function checkPort(proxy: GuestDraft, others: Draft[], report: Report): void {
  const { port, listen } = proxy.spec.client;
  const rival = others.find(
    ({ machine, spec }) =>
      machine === proxy.machine &&
      SIDES.filter((side) => side === 'client' || !('role' in spec)).some(
        (side) => spec[side].port === port && spec[side].listen.some((a) => listen.some((b) => addressesOverlap(a, b))),
      ),
  );
  if (!rival) return;
  const message = `port ${port} is needed by both ${proxy.spec.name} and ${rival.spec.name} on one host`;
  report.error([...proxy.path, 'port'], message, 'Give the proxy its own `port`.');
}
