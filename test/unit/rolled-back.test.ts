import { expect, test } from 'vitest';
import type { Facts } from '../../src/model/facts.js';
import { issuedPair } from '../../src/model/settings.js';
import { isRolledBack } from '../../src/plan/members/rolled-back.js';

interface Member {
  shows: string;
  trusts: string[];
  issuedAt?: number;
  notAfter?: number;
  healthy?: boolean;
}

const NOW = 100;
const CURRENT = { shows: 'new', trusts: ['new'], issuedAt: 20 };
const FORMER = { shows: 'old', trusts: ['old'] };
const BOTH = ['new', 'old'];

/** The verdict on the first of three members, with managed TLS on one side. */
function verdict(side: 'peer' | 'client', first: Member, others: Member, retiring?: string): boolean {
  const nodes = [first, others, others].map(({ shows, trusts, issuedAt = 10, notAfter = 200, healthy = true }, i) => {
    const pair = issuedPair(`/m${i}`, side);
    const plain = { tls: { mode: 'none' } };
    return {
      id: `m${i}`,
      folder: `/m${i}`,
      healthy,
      data: { clusterId: 'c', memberId: `m${i}` },
      settings: { peer: plain, client: plain, [side]: { tls: { mode: 'verified', pair, trust: trusts } } },
      leaves: { [pair.cert]: { anchors: [shows], notBefore: issuedAt, notAfter } },
    };
  });
  const cluster = { id: 'c', entries: nodes.map(({ id }) => ({ id, learner: false })) };
  const facts = {
    now: NOW,
    machines: [],
    nodes,
    cluster,
    pki: { stored: { signer: 'new', retiring } },
  } as unknown as Facts;
  return facts.nodes.slice(0, 1).every((node) => isRolledBack(facts, node));
}

test.for<[string, boolean, Member, Member, string?]>([
  ['from before a rotation', true, FORMER, CURRENT],
  ['from within a rotation that has ended', true, { ...FORMER, trusts: BOTH }, CURRENT],
  ['from before a rotation that has issued', true, FORMER, { ...CURRENT, trusts: BOTH }, 'old'],
  ['that has yet to trust the new CA', false, FORMER, { ...FORMER, trusts: BOTH }, 'old'],
  ['that has yet to show the new CA', false, { ...FORMER, trusts: BOTH }, { ...CURRENT, trusts: BOTH }, 'old'],
  ['that is newer than a majority which was put back', false, { ...FORMER, issuedAt: 30 }, CURRENT],
  ['whose certificate has run out', false, { ...FORMER, notAfter: 50 }, CURRENT],
  ['with a certificate that was put there by hand', false, { shows: 'old', trusts: ['new'] }, CURRENT],
  ['that no healthy member contradicts', false, FORMER, { ...CURRENT, healthy: false }],
])('a member %s counts as put back: %s', ([, wanted, first, others, retiring]) => {
  expect(verdict('peer', first, others, retiring)).toBe(wanted);
  expect(verdict('client', first, others, retiring)).toBe(wanted);
});
