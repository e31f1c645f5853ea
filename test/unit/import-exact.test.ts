// The imported file listens on, advertises and trusts exactly what the source did, and has exactly its members.
// What the source leaves out is asked for, in one round.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ImportError } from '../../src/import/remarks.js';
import { renderMember } from '../../src/report/render.js';
import type { MemberSpec, Spec } from '../../src/spec/types.js';
import { clusterOf, type Flags, type SourceMember, shape, WRITERS } from './import-exact-sources.js';
import { imported } from './import-support.js';

const RUNS = { seed: Number(process.env.SEED ?? 2380), numRuns: Number(process.env.CLUSTERS ?? 40) };
const COMPARED = /^(name|initial-cluster|.*-(urls|file|auth|tls))$/;

/** With lists in one order. */
function comparable(flags: Flags): Flags {
  const kept = Object.entries(flags).filter(([flag]) => COMPARED.test(flag));
  return Object.fromEntries(kept.map(([flag, value]) => [flag, value.split(',').sort().join()]));
}

function renderedFlags(spec: Spec, member: MemberSpec): Flags {
  const text = renderMember(spec, member)
    .map(({ content }) => content)
    .join('\n');
  const flags = Object.fromEntries(Array.from(text.matchAll(/--([a-z-]+)=([^\s"']+)/g), (match) => match.slice(1)));
  // A member is given a copy of its CAs, under a name of Quorate's.
  for (const [flag, { tls }] of Object.entries({
    'trusted-ca-file': member.client,
    'peer-trusted-ca-file': member.peer,
  }))
    if (flag in flags && tls.type === 'files') flags[flag] = tls.ca;
  return { ...flags, 'initial-cluster': /^ETCD_INITIAL_CLUSTER=(.*)$/m.exec(text)?.[1] };
}

/** The true answer to each question in a hint. */
function answersTo(hint: string, cluster: SourceMember[]): string[] {
  return Array.from(hint.matchAll(/--set (etcd\.members\.(\w+)\.([\w-]+))=/g), ([, setting, name, key]) => {
    const { address, clientAddress, flags } = cluster.find((member) => member.name === name) as SourceMember;
    return `${setting}=${{ ...flags, address, clientAddress }[key]}`;
  });
}

/** As a tutorial has it, with a word in place of the member's own address. */
function withPlaceholder({ address, flags }: SourceMember): Flags {
  const host = `//${address.includes(':') ? `[${address}]` : address}:`;
  const blanked = Object.entries(flags).map(([flag, value]) => [
    flag,
    flag === 'initial-cluster' ? value : value.replaceAll(host, '//THIS_IP:'),
  ]);
  return Object.fromEntries(blanked);
}

test.each(Object.entries(WRITERS))('%s give the flags that they had', (format, write) => {
  const rounds = { none: 0, one: 0 };
  const property = fc.property(shape, fc.integer({ min: 1, max: 3 }), fc.boolean(), (drawn, count, isBlanked) => {
    const cluster = clusterOf(drawn);
    const files = Object.fromEntries(
      cluster.slice(0, count).flatMap((member) => {
        const own = write(isBlanked ? withPlaceholder(member) : member.flags);
        return Object.entries(own).map(([name, text]) => [`${member.name}/${name}`, text]);
      }),
    );
    let spec: Spec;
    try {
      spec = imported(files).spec;
      rounds.none++;
    } catch (error) {
      if (!(error instanceof ImportError) || error.code !== 'missing-values') throw error;
      expect(isBlanked || count < cluster.length, `complete ${format} need no answers`).toBe(true);
      spec = imported(files, ...answersTo(error.hint ?? '', cluster)).spec;
      rounds.one++;
    }
    expect(spec.etcd.members.map((member) => comparable(renderedFlags(spec, member)))).toEqual(
      cluster.map(({ flags }) => comparable(flags)),
    );
  });
  fc.assert(property, { ...RUNS, includeErrorInReport: true });
  expect(Math.min(rounds.none, rounds.one)).toBeGreaterThan(0);
});
