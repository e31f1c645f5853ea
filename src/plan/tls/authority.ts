import { RENEWAL_WINDOW } from '../../catalog/certificate-policy.js';
import type { Facts, Machine, MemberInstance } from '../../model/facts.js';
import { absentMembers, declaredNodes, votingNodes, whyNotAllPresent } from '../../model/queries.js';
import type { Authority } from '../../model/record.js';
import { issuedPair, NEW_CA, pairOf, SIDES, trustOf } from '../../model/settings.js';
import type { Spec, TlsSpec } from '../../spec/types.js';
import { onMachine } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import { listed, same, union } from '../../util/data.js';
import { refusal } from '../../util/errors.js';
import { dateOf } from '../../util/time.js';
import { type Change, changeOf } from '../goal.js';

function managedSides(spec: Spec): Extract<TlsSpec, { type: 'managed' }>[] {
  return spec.etcd.members
    .flatMap(({ peer, client }) => [peer.tls, client.tls])
    .filter((tls) => tls.type === 'managed');
}

/** Whether the file asks for a CA that lives on the members. */
export function wantsStoredCa(spec: Spec): boolean {
  return managedSides(spec).some((tls) => !tls.ca);
}

export function declaredMachines(facts: Facts): Machine[] {
  const ids = new Set(declaredNodes(facts).map(({ machine }) => machine));
  return facts.machines.filter(({ id }) => ids.has(id));
}

function showsIssued({ settings, folder }: MemberInstance): boolean {
  return SIDES.some((side) => settings && pairOf(settings[side])?.cert === issuedPair(folder, side).cert);
}

function reliesOn(node: MemberInstance, id: string): boolean {
  return SIDES.some((side) => {
    const own = node.settings?.[side];
    return own && (trustOf(own).includes(id) || node.leaves[pairOf(own)?.cert ?? '']?.anchors.includes(id));
  });
}

export function checkAuthority(spec: Spec, facts: Facts): void {
  const orphans = votingNodes(facts).filter(showsIssued);
  if (!wantsStoredCa(spec) || facts.pki.stored || orphans.length === 0 || absentMembers(facts).length > 0) return;
  throw refusal(
    'ca-missing',
    `the CA that signed the certificates of ${listed(orphans.map(({ name }) => name))} is on none of the hosts`,
    'If you keep it, set tls.ca. If it is lost, `quorate certs rotate --ca` moves the cluster to a new one.',
  );
}

export function storeEverywhere(facts: Facts, authority: Authority | undefined): Step[] {
  return declaredMachines(facts)
    .filter((machine) => !same(machine.authority, authority))
    .map((machine) => ({ ...onMachine(machine), action: 'store-ca', authority }));
}

/** Creates the managed CA, and keeps a copy on every member's host. */
export function spreadAuthority(spec: Spec, facts: Facts): Change[] {
  const { stored } = facts.pki;
  if (stored) {
    const needed = wantsStoredCa(spec) || votingNodes(facts).some((node) => reliesOn(node, stored.signer));
    return needed && stored.signer !== facts.pki.supplied ? changeOf(storeEverywhere(facts, stored)) : [];
  }
  if (!wantsStoredCa(spec)) return [];
  const blockedBy = absentMembers(facts).length > 0 ? 'a host that cannot be reached may have the CA' : undefined;
  return changeOf(storeEverywhere(facts, { revision: 1, signer: NEW_CA }), blockedBy);
}

/** Deletes a CA's key from the hosts once it has been rotated out, or the operator has taken it over. */
export function retireAuthority(spec: Spec, facts: Facts): Change[] {
  const { stored, supplied } = facts.pki;
  if (!stored || whyNotAllPresent(facts) || absentMembers(facts).length > 0) return [];
  const listedInFile = Object.values(facts.pki.trusted).flat();
  const dispensable = (id: string): boolean => {
    const signsStill = votingNodes(facts).some(({ leaves }) =>
      Object.values(leaves).some(({ anchors }) => anchors.includes(id)),
    );
    if (listedInFile.includes(id)) return !signsStill;
    return id === supplied || !votingNodes(facts).some((node) => reliesOn(node, id));
  };
  if (stored.retiring && dispensable(stored.retiring) && !(stored.pause && wantsStoredCa(spec))) {
    return changeOf(storeEverywhere(facts, { revision: stored.revision + 1, signer: stored.signer }));
  }
  return supplied && dispensable(stored.signer) ? changeOf(storeEverywhere(facts, undefined)) : [];
}

/** The CAs that a client has to trust: those that members show now, and the one that they are moving to. */
export function serverAuthorities(facts: Facts): string[] {
  const known = votingNodes(facts).flatMap(({ settings, leaves }) => {
    const anchors = leaves[(settings && pairOf(settings.client)?.cert) ?? '']?.anchors ?? [];
    return settings ? [anchors, trustOf(settings.client).filter((id) => signers(facts).includes(id))] : [];
  });
  return union(...known);
}

/** The CAs whose keys Quorate has, newest first. */
export function signers({ pki }: Facts): string[] {
  return [pki.supplied, pki.stored?.signer, pki.stored?.retiring].filter((id) => id !== undefined);
}

/** The newest CA whose client certificates every member accepts. */
export function clientSigner(facts: Facts, members: MemberInstance[] = votingNodes(facts)): string | undefined {
  const trusts = members.flatMap(({ settings }) => (settings ? [trustOf(settings.client)] : []));
  return signers(facts).find((id) => trusts.length > 0 && trusts.every((trust) => trust.includes(id)));
}

export function authorityWarnings(spec: Spec, { pki, now }: Facts): string[] {
  const stored = wantsStoredCa(spec) ? pki.stored : undefined;
  const end = pki.expiry[pki.supplied ?? stored?.signer ?? ''];
  const remedy = pki.supplied ? 'Point tls.ca at a new one.' : 'Run `quorate certs rotate --ca`.';
  return [
    ...(stored?.pause
      ? [`A CA rotation is paused after its "${stored.pause}" phase. \`quorate certs rotate --ca\` finishes it.`]
      : []),
    ...(pki.missingLink
      ? [
          `The chain in tls.ca lacks ${pki.missingLink}, so clients that trust only the root will refuse the members. Add it.`,
        ]
      : []),
    ...(end !== undefined && end - now < 4 * RENEWAL_WINDOW ? [`The CA expires on ${dateOf(end)}. ${remedy}`] : []),
  ];
}
