import type { DiagnosticCollector } from '../diagnostic-collector.js';
import { type Draft, SIDES } from '../member.js';
import { tlsKindOf } from '../settings.js';
import type { Path } from '../tree.js';
import type { SideName } from '../types.js';

export function checkTls(drafts: Draft[], report: DiagnosticCollector): void {
  const sound = drafts.filter((draft) => draft.trusts('tls'));
  for (const draft of sound) checkPeerSettings(draft, report);
  checkPeerKinds(sound, report);
  checkManagedCa(sound, report);
}

function originOf(draft: Draft, side: SideName): Path {
  const own = tlsKindOf(draft.own.tls, side) !== undefined;
  const written = own ? draft.own.tls : draft.shared.tls;
  const path = own ? [...draft.path, 'tls'] : ['etcd', 'tls'];
  return written && side in written ? [...path, side] : path;
}

/** Under a `tls` for both sides these settings apply to clients; written for peers they are a mistake. */
function checkPeerSettings(draft: Draft, report: DiagnosticCollector): void {
  const origin = originOf(draft, 'peer');
  const kind = tlsKindOf(draft.own.tls, 'peer') ?? tlsKindOf(draft.shared.tls, 'peer');
  if (origin.at(-1) !== 'peer' || kind?.type !== 'files') return;
  if (kind.clientAuth === false) {
    report.error(
      [...origin, 'clientAuth'],
      'peers always check each other',
      'Remove it: `clientAuth: false` is for the client side.',
    );
  }
  if (kind.admin) {
    report.error([...origin, 'admin'], 'the peer side has no `admin` certificate', 'Move it to the client side.');
  }
}

function checkPeerKinds(drafts: Draft[], report: DiagnosticCollector): void {
  // The member that follows the shared setting is the norm, so that the error lands on the override.
  const norm = drafts.find(({ own }) => !tlsKindOf(own.tls, 'peer')) ?? drafts[0];
  for (const draft of drafts) {
    const { type } = draft.spec.peer.tls;
    if (!norm || type === norm.spec.peer.tls.type) continue;
    report.error(
      originOf(draft, 'peer'),
      `peer TLS is ${type} on ${draft.spec.name} but ${norm.spec.peer.tls.type} on ${norm.spec.name}`,
      'Members must trust each other: use one kind for peers. `tls: { client: KIND }` changes the client side alone.',
    );
  }
}

function checkManagedCa(drafts: Draft[], report: DiagnosticCollector): void {
  const sides = drafts.flatMap((draft) =>
    SIDES.flatMap((side) => {
      const { tls } = draft.spec[side];
      return tls.type === 'managed' ? [{ ca: JSON.stringify(tls.ca), origin: originOf(draft, side) }] : [];
    }),
  );
  const norm = sides.find(({ origin }) => origin[1] === 'tls') ?? sides[0];
  for (const { ca, origin } of sides) {
    if (ca === norm?.ca) continue;
    report.error(
      [...origin, 'ca'],
      'managed TLS has one CA, but `ca` differs between members or sides',
      'Give every managed side the same `ca`, or none.',
    );
  }
}
