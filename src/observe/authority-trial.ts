import { PEER_NAME } from '../catalog/certificate-policy.js';
import { namesOf } from '../model/certificate-names.js';
import type { MemberInstance, Pki } from '../model/facts.js';
import { SIDES } from '../model/settings.js';
import { whyGoRefuses } from '../pki/go-rules.js';
import { whyRefused } from '../pki/handshake.js';
import type { Keyring } from '../pki/keyring.js';
import { isClientOrProxy } from '../spec/types.js';
import { firstFew, groupBy, union } from '../util/data.js';
import { DAY } from '../util/time.js';

/** Tries certificates from the operator's CA, with the names that the file needs, before any host gets one. */
export class AuthorityTrial {
  private readonly verdicts = new Map<string, Promise<string | undefined>>();

  constructor(private readonly keyring: Keyring) {}

  async objectionsTo(signer: string, nodes: MemberInstance[]): Promise<Pki['objections']> {
    const names = union(...nodes.flatMap(servedNames));
    const [own, ...above] = this.keyring.lineage(signer).map(String);
    const top = above.at(-1);
    const [refusal] = this.keyring.lineage(signer).slice(0, 1).map(whyGoRefuses);
    if (refusal) return { members: [refusal], clients: [] };
    const members = own ? await this.objections(signer, own, names) : [];
    return { members, clients: top && members.length === 0 ? await this.objections(signer, top, names) : [] };
  }

  /** Only a failure costs a trial for each name, which tells a name that the CA may not sign from a CA that signs none. */
  private async objections(signer: string, anchor: string, names: string[]): Promise<string[]> {
    const overall = await this.verdict(signer, anchor, names);
    if (overall === undefined) return [];
    const singly = await Promise.all(
      names.map(async (name) => ({ name, reason: await this.verdict(signer, anchor, [name]) })),
    );
    const refused = singly.filter(({ reason }) => reason !== undefined);
    if (refused.length === 0 || refused.length === names.length) return [overall];
    return [...groupBy(refused, ({ reason = '' }) => reason)].map(
      ([reason, group]) => `${reason} for ${firstFew(group.map(({ name }) => name))}`,
    );
  }

  private verdict(signer: string, anchor: string, names: string[]): Promise<string | undefined> {
    const key = [signer, anchor, ...names].join();
    const verdict =
      this.verdicts.get(key) ??
      this.keyring
        .issue(signer, { commonName: PEER_NAME, names, lifetime: DAY })
        .then((pair) => whyRefused(pair, anchor));
    this.verdicts.set(key, verdict);
    return verdict;
  }
}

/** A client serves nothing, and a gateway shows no certificate. */
function servedNames(node: MemberInstance): string[][] {
  const member = node.declared?.member;
  if (!member || (isClientOrProxy(member) && (member.mode ?? 'gateway') === 'gateway')) return [];
  const sides = isClientOrProxy(member) && member.mode === 'grpc' ? (['client'] as const) : SIDES;
  return sides.filter((side) => member[side].tls.type === 'managed').map((side) => namesOf(node, side));
}
