import { same } from '../data.js';
import { refusal } from '../errors.js';
import { NEW_CA } from '../etcd/settings.js';
import { checkKubernetes } from '../kubernetes/plan/checks.js';
import { rollControlPlanes } from '../kubernetes/plan/control.js';
import { absentControlPlanes, plannerOf } from '../kubernetes/plan/view.js';
import type { Facts, Node } from '../observe/facts.js';
import type { Authority, Pause } from '../observe/record.js';
import type { Spec } from '../spec/types.js';
import { checkAllOurs } from './adopt.js';
import { checkAuthority, storeEverywhere, wantsStoredCa } from './authority.js';
import { recertify } from './certificates.js';
import { CHECKS, CONVERGE } from './converge.js';
import { frontOf } from './front.js';
import { outfitOf } from './guests.js';
import { checkCreated } from './ownership.js';
import { makePlan } from './plan.js';
import { changeOf, type Intent, type Planner, type Step } from './step.js';
import { absentMembers, votingNodes, whyNotAllPresent } from './view.js';

/** Reissues every certificate that Quorate manages. etcd picks them up without a restart. */
export const rotateCertificates: Intent = (_, initial) => {
  const old = [...initial.nodes, ...initial.guests].flatMap(({ leaves }) => Object.values(leaves).map(({ id }) => id));
  const ofNodes = (initial.kubernetes?.nodes ?? []).flatMap(({ control }) =>
    [control?.certificate?.id, control?.issued?.id].filter((id) => id !== undefined),
  );
  const holdsOld = ({ leaves }: Node): boolean => Object.values(leaves).some(({ id }) => old.includes(id));
  const reissue = (facts: Facts): Step[] => {
    const front = frontOf(facts);
    return [
      ...recertify(facts, votingNodes(facts), ({ id }) => old.includes(id)),
      ...facts.guests
        .filter(holdsOld)
        .flatMap((guest) => outfitOf(facts, front, { ...guest, leaves: {} })?.certificates ?? []),
    ];
  };
  return {
    check(spec: Spec, facts: Facts): void {
      checkCreated(spec, facts);
      checkAuthority(spec, facts);
      checkKubernetes(spec, facts);
      if (initial.absent.length > 0 || reissue(initial).length + ofNodes.length > 0) return;
      throw refusal(
        'not-managed',
        'no certificate of this cluster is managed by Quorate',
        'Replace supplied certificates on the hosts, then run `quorate apply`.',
      );
    },
    planners: [(_spec, facts) => changeOf(reissue(facts)), plannerOf((scene) => rollControlPlanes(scene, ofNodes))],
    readsKubernetes: true,
  };
};

/** Begins a CA rotation or lets a paused one go on. The walk itself is what `apply` does, so `apply` can finish it. */
export function rotateAuthority(pause: Pause | undefined): Intent {
  return (spec, initial) => {
    const before = initial.pki.stored;
    const begin: Planner = (_, facts) => {
      const { stored } = facts.pki;
      const revision = (stored?.revision ?? 0) + 1;
      if (stored && isRotating(stored))
        return stored.pause === pause ? [] : changeOf(storeEverywhere(facts, { ...stored, revision, pause }));
      if (isRotating(before) || !same(stored, before)) return [];
      const controls = facts.kubernetes ? absentControlPlanes(facts.kubernetes) : [];
      const [absent] = [
        ...absentMembers(facts),
        ...facts.absentGuests,
        ...controls.map(({ name }) => ({ member: name })),
      ];
      const blockedBy = absent
        ? `no CA rotation starts while ${absent.member} cannot be reached`
        : stored && hasValidCa(facts)
          ? whyNotAllPresent(facts)
          : undefined;
      return changeOf(storeEverywhere(facts, { revision, signer: NEW_CA, retiring: stored?.signer, pause }), blockedBy);
    };
    checkRotation(spec, initial);
    return {
      check(_: Spec, facts: Facts): void {
        for (const check of CHECKS) if (check !== checkAuthority) check(spec, facts);
      },
      planners: [begin, ...CONVERGE.planners],
      readsKubernetes: true,
    };
  };
}

function isRotating(authority: Authority | undefined): boolean {
  return authority?.retiring !== undefined || authority?.pause !== undefined;
}

function hasValidCa({ pki, now }: Facts): boolean {
  return (pki.expiry[pki.stored?.signer ?? ''] ?? now) >= now;
}

function checkRotation(spec: Spec, facts: Facts): void {
  checkCreated(spec, facts);
  checkAllOurs(facts);
  if (!wantsStoredCa(spec)) {
    throw refusal(
      'not-managed',
      'this cluster does not use a CA that Quorate keeps',
      'Put the new CA in the file, or on the hosts, and run `quorate apply`.',
    );
  }
  if (!facts.pki.stored || isRotating(facts.pki.stored) || !hasValidCa(facts)) return;
  const pending = makePlan(spec, facts, CONVERGE, { allowOutage: true }).steps;
  if (pending.some(({ action }) => action === 'restart' || /-(member|node)$/.test(action))) {
    throw refusal('unapplied', 'the file has changes that are not applied yet', 'Run `quorate apply` first.');
  }
}
