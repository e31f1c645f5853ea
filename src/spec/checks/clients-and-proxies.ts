import { KUBERNETES_NAME, PEER_NAME, SERVER_NAME } from '../../catalog/certificate-policy.js';
import { atLeast } from '../../catalog/version.js';
import { addressesOverlap, isWildcard } from '../../util/address.js';
import type { ClientOrProxyDraft } from '../client-or-proxy.js';
import type { DiagnosticCollector } from '../diagnostic-collector.js';
import { type Draft, SIDES } from '../member.js';
import { GRPC_WITH_AUTH, whyNotThisProxy } from '../proxy-needs.js';
import type { TlsSpec } from '../types.js';

export function checkClientsAndProxies(
  clientsAndProxies: ClientOrProxyDraft[],
  members: Draft[],
  version: string | undefined,
  report: DiagnosticCollector,
): void {
  const model = members.find((member) => member.trusts('tls'))?.spec;
  for (const clientOrProxy of clientsAndProxies) {
    const { name, role, client, mode, commonName } = clientOrProxy.spec;
    if (role === 'client' && [PEER_NAME, SERVER_NAME, KUBERNETES_NAME].includes(name)) {
      report.keyError(clientOrProxy.path, `the name ${name} is taken by Quorate's own certificates`, 'Choose another.');
    }
    if (model && clientOrProxy.trusts('tls') && !fits(client.tls, model.client.tls)) {
      const message = `${name} has ${client.tls.type} TLS, which members with ${model.client.tls.type} TLS would not accept`;
      report.error(
        [...clientOrProxy.path, 'tls'],
        message,
        "Leave it out, or give the paths of `files` that the members' CA signed.",
      );
    }
    if (commonName === false && clientOrProxy.trusts('tls') && client.tls.type === 'files') {
      report.error(
        [...clientOrProxy.path, 'commonName'],
        `the certificate of ${name} is supplied, so Quorate cannot leave its common name out`,
        'Remove `commonName`, and supply a certificate that has none.',
      );
    }
    if (!mode) continue;
    if (isWildcard(client.address)) {
      report.error(
        [...clientOrProxy.path, 'address'],
        `nobody can connect to ${client.address}`,
        'Put the wildcard under `listen`.',
      );
    }
    const specs = members.map(({ spec }) => spec);
    const problem =
      version !== undefined && atLeast(version, '3.2')
        ? whyNotThisProxy(mode, specs, version)
        : whyNotThisProxy(mode, specs);
    if (problem) report.error([...clientOrProxy.path, 'mode'], problem.problem, problem.hint);
    else if (mode === 'grpc' && members[0]?.shared.auth?.enabled && report.trusts([...clientOrProxy.path, 'mode'])) {
      const message = `auth is enabled, and ${name} is a gRPC proxy: ${GRPC_WITH_AUTH.problem}`;
      report.error([...clientOrProxy.path, 'mode'], message, GRPC_WITH_AUTH.hint);
    }
    checkPort(
      clientOrProxy,
      [
        ...members,
        ...clientsAndProxies.slice(0, clientsAndProxies.indexOf(clientOrProxy)).filter(({ spec }) => spec.mode),
      ],
      report,
    );
  }
}

function fits(own: TlsSpec, members: TlsSpec): boolean {
  if (own.type === 'managed' && members.type === 'managed') return own.ca?.cert === members.ca?.cert;
  return own.type === members.type || (own.type === 'files' && members.type === 'managed');
}

function checkPort(proxy: ClientOrProxyDraft, others: Draft[], report: DiagnosticCollector): void {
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
