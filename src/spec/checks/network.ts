import { extraListeners } from '../../catalog/options/check.js';
import { addressesOverlap, hostPort, isLoopback, isWildcard, parseUrl } from '../../util/address.js';
import type { DiagnosticCollector } from '../diagnostic-collector.js';
import { type Draft, SIDES } from '../member.js';
import type { Path } from '../tree.js';
import type { SideName } from '../types.js';

interface Side {
  draft: Draft;
  name: SideName;
  address: string;
  port: number;
}

interface Listener {
  draft: Draft;
  /** `peer`, `client`, or the option that opens it. */
  purpose: string;
  address: string;
  port: number;
  origin: Path;
}

export function checkNetwork(drafts: Draft[], report: DiagnosticCollector): void {
  const spread = new Set(drafts.flatMap(({ machine }) => machine ?? [])).size > 1;
  const sides = drafts.flatMap(trustedSides).filter((side) => isDialable(side, spread, report));
  const distinct = sides.filter((side) => isDistinct(side, sides, report));
  const further = [...distinct.flatMap(extraUrlListeners), ...drafts.flatMap(optionListeners)];
  checkListeners([...distinct.flatMap(listenersOf), ...further], report);
  for (const side of distinct.filter(({ draft }) => draft.trusts('tls'))) checkSchemes(side, report);
}

function trustedSides(draft: Draft): Side[] {
  return SIDES.filter((name) => draft.trusts('host', 'address', `${name}Address`, `${name}Port`)).map((name) => {
    const { address, port } = draft.spec[name];
    return { draft, name, address, port };
  });
}

function addressOrigin({ draft, name }: Side): Path {
  const key = ([`${name}Address`, 'address'] as const).find((candidate) => candidate in draft.own);
  return [...draft.path, key ?? 'host'];
}

function isDialable(side: Side, spread: boolean, report: DiagnosticCollector): boolean {
  const { draft, name, address } = side;
  if (isWildcard(address)) {
    const hint = "Advertise one of the host's own addresses. To bind all of them, put the wildcard under `listen`.";
    report.error(addressOrigin(side), `${draft.spec.name} advertises ${address}, which nobody can connect to`, hint);
    return false;
  }
  if (name === 'peer' && spread && isLoopback(address)) {
    const message = `${draft.spec.name} advertises ${address}, which members on other hosts cannot reach`;
    report.error(addressOrigin(side), message, "Set the member's `address` to one that they can.");
    return false;
  }
  return true;
}

function isDistinct(side: Side, all: Side[], report: DiagnosticCollector): boolean {
  const { draft, name, address, port } = side;
  // Each host has a loopback of its own.
  const first = all.find(
    (other) =>
      other.address === address &&
      other.port === port &&
      (!isLoopback(address) || other.draft.machine === draft.machine),
  );
  if (!first || first === side) return true;
  if (first.draft === draft) {
    const origin = draft.origin('clientPort' in draft.own || 'clientPort' in draft.shared ? 'clientPort' : 'peerPort');
    report.error(origin, `clients and peers cannot share port ${port}`, 'Set `clientPort` and `peerPort` apart.');
  } else {
    report.error(
      `${name}Port` in draft.own ? [...draft.path, `${name}Port`] : addressOrigin(side),
      `the ${name} URL of ${draft.spec.name}, ${hostPort(address, port)}, is also the ${first.name} URL of ${first.draft.spec.name}`,
      `Give each member its own address, or its own \`${name}Port\`.`,
    );
  }
  return false;
}

function listenersOf({ draft, name, port }: Side): Listener[] {
  if (!draft.trusts('listen')) return [];
  const origin = (draft.own.listen ?? draft.shared.listen)?.[name]
    ? [...draft.origin('listen'), name]
    : [...draft.path, `${name}Port`];
  return draft.spec[name].listen.map((address) => ({ draft, purpose: name, address, port, origin }));
}

function extraUrlOrigin({ draft, name }: Side): Path {
  return [...(draft.own.extraUrls?.[name] ? draft.path : ['etcd']), 'extraUrls', name];
}

function extraUrlListeners(side: Side): Listener[] {
  const { draft, name } = side;
  const { alsoListen = [], listen } = draft.spec[name];
  // One client socket can serve both schemes.
  return alsoListen
    .flatMap((url) => parseUrl(url) ?? [])
    .filter(({ address, port }) => !(name === 'client' && port === side.port && listen.includes(address)))
    .map(({ address, port }) => ({ draft, purpose: `extraUrls.${name}`, address, port, origin: extraUrlOrigin(side) }));
}

function checkSchemes(side: Side, report: DiagnosticCollector): void {
  const { alsoListen = [], tls } = side.draft.spec[side.name];
  for (const url of alsoListen) {
    if (tls.type === 'none' && url.startsWith('https:')) {
      report.error(extraUrlOrigin(side), `${url} needs a certificate, and tls is none`, 'Write http://, or set `tls`.');
    } else if (tls.type !== 'none' && url.startsWith('http:')) {
      const hint = 'Remove it once nothing uses it.';
      report.warning(extraUrlOrigin(side), `${url} lets in whoever reaches it, without TLS`, hint);
    }
  }
}

function optionListeners(draft: Draft): Listener[] {
  return extraListeners(draft.spec.options).map(({ option, address, port }) => ({
    draft,
    purpose: option,
    address,
    port,
    origin: draft.optionOrigin(option),
  }));
}

function checkListeners(listeners: Listener[], report: DiagnosticCollector): void {
  const byPort = new Map<string, Listener[]>();
  for (const listener of listeners) {
    const { draft, purpose, address, port, origin } = listener;
    if (!draft.machine) continue;
    const earlier = byPort.get(`${draft.machine} ${port}`) ?? [];
    const rival = earlier.find((other) => addressesOverlap(other.address, address));
    if (!rival) {
      earlier.push(listener);
      byPort.set(`${draft.machine} ${port}`, earlier);
    } else if (rival.draft === draft && rival.purpose === purpose) {
      report.error(
        origin,
        `${rival.address} and ${address} cannot both be bound on port ${port}`,
        'Keep the wildcard alone.',
      );
    } else {
      report.error(
        origin,
        `port ${port} is needed by both ${draft.spec.name} (${purpose}) and ${rival.draft.spec.name} (${rival.purpose}) on one host`,
        'Give each its own port, or its own IP address under `listen`.',
      );
    }
  }
}
