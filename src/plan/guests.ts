import { posix } from 'node:path';
import { same, shortHash, union, uniqueBy } from '../data.js';
import { type ProxySettings, type ProxyTls, proxyArguments, proxyListen } from '../etcd/proxy.js';
import { archEnvironment } from '../etcd/service.js';
import { issuedPair, localAddressOf, trustOf, trustPath, urlOf } from '../etcd/settings.js';
import type { Facts, Guest } from '../observe/facts.js';
import { emptyKit, type Kit } from '../observe/kit.js';
import { guestId } from '../observe/record.js';
import { PEER_NAME } from '../pki/policy.js';
import { stamped } from '../runtimes/stamp.js';
import type { SideName } from '../spec/types.js';
import { clientSigner, serverAuthorities } from './authority.js';
import { issueStep, namesOf } from './certificates.js';
import { endpointsOf, prevailing, shownIssuer } from './front.js';
import { accountOf } from './launch.js';
import { environmentOf, type Reach } from './profile.js';
import type { Step } from './step.js';

/** What a client or proxy needs in order to use the cluster as it is now. */
export interface Outfit {
  kit: Kit;
  certificates: Step[];
  /** For a client: how etcdctl finds the cluster. */
  reach?: Reach;
}

/** The kit that is recorded before anything is put on a guest's host, so that it can be cleaned up. */
export function claimOf({ declared: { member }, folder }: Guest): Kit {
  return { ...emptyKit(guestId(member), `the ${member.role} ${member.name}`), folders: [folder] };
}

/** Nothing where the members' TLS has yet to come round to what the file gives the guest. */
export function outfitOf(facts: Facts, guest: Guest): Outfit | undefined {
  const { name, mode } = guest.declared.member;
  const kit = { ...claimOf(guest), program: guest.declared.offer.program };
  const client = mode === 'gateway' ? PLAIN : credentialsOf(facts, guest, 'client');
  const peer = mode?.startsWith('v2') ? credentialsOf(facts, guest, 'peer') : PLAIN;
  if (!client || !peer) return undefined;
  const certificates = [...client.certificates, ...peer.certificates];
  const bundles = uniqueBy([...client.bundles, ...peer.bundles], ({ path }) => path);
  const members = endpointsOf(facts);
  if (!mode) {
    const reach = { endpoints: members.map((member) => urlOf(member.client)), tls: client.tls };
    const files = [
      { path: `${guest.folder}/env.sh`, content: environmentOf(guest.declared.offer, reach), mode: '644' },
    ];
    return { kit: { ...kit, bundles, files }, certificates, reach };
  }
  // A v2 proxy prefers the members that it has written down to those that it is given.
  const dataDir = `${guest.dataDir}/${shortHash(members.map((member) => urlOf(member.peer)).join(), 8)}`;
  const proxy = { mode, name, own: guest.declared.member.client, dataDir, members, client: client.tls, peer: peer.tls };
  const daemon = daemonOf(guest, proxy);
  const files = [{ path: daemon.service.environmentFile, content: '', mode: '644' }];
  return { kit: { ...kit, bundles, files, daemon, folders: [guest.folder, guest.dataDir] }, certificates };
}

function daemonOf(
  { declared: { member, offer, runtime }, folder, dataDir }: Guest,
  proxy: ProxySettings,
): NonNullable<Kit['daemon']> {
  const pairs = [proxy.client, proxy.peer].flatMap((tls) =>
    typeof tls === 'object' ? [tls.pair.cert, tls.pair.key] : [],
  );
  const service = {
    name: member.service,
    folder,
    description: `etcd ${offer.version}, ${proxy.mode} proxy ${member.name}`,
    program: offer.program,
    image: offer.image,
    args: proxyArguments(proxy, member.extraOptions),
    env: { ...archEnvironment(offer.version), ...runtime.env },
    environmentFile: `${folder}/bootstrap.env`,
    ...accountOf(member),
    port: {
      address: localAddressOf({ ...member.client, listen: proxyListen(proxy.mode, member.client) }),
      number: member.client.port,
    },
    readable: union([folder], pairs.map(posix.dirname)),
    writable: [dataDir],
  };
  const listeners = proxyListen(proxy.mode, member.client).map((address) => ({ address, port: member.client.port }));
  return { service: stamped(service, runtime), runtime, listeners };
}

interface Credentials {
  tls: ProxyTls;
  bundles: Kit['bundles'];
  certificates: Step[];
}

const PLAIN: Credentials = { tls: 'none', bundles: [], certificates: [] };

function credentialsOf(facts: Facts, guest: Guest, side: SideName): Credentials | undefined {
  const { member } = guest.declared;
  const wanted = member[side].tls;
  const { model, alike } = prevailing(facts, side) ?? {};
  if (!model || !alike) return undefined;
  if (!model.secure || model.tls.mode !== 'verified') {
    const tls = model.secure ? 'auto' : 'none';
    return wanted.type === tls ? { ...PLAIN, tls } : undefined;
  }
  if (wanted.type !== 'managed' && wanted.type !== 'files') return undefined;
  const servers = side === 'client' ? serverAuthorities(facts) : model.tls.trust;
  // Only those CAs that every member accepts, so that a proxy lets in nobody whom one of them would refuse.
  const accepted = model.tls.trust.filter((id) => alike.every((own) => trustOf(own[side]).includes(id)));
  const guarded =
    member.mode !== undefined && alike.some((own) => own[side].tls.mode === 'verified' && own[side].tls.clientAuth);
  const bundle = (trust: string[]): Kit['bundles'][number] => ({
    path: member.mode ? trustPath(guest.folder, trust) : `${guest.folder}/ca.crt`,
    trust,
  });
  const bundles = [bundle(servers), ...(guarded && !same(accepted, servers) ? [bundle(accepted)] : [])];
  const pair = wanted.type === 'files' ? { cert: wanted.cert, key: wanted.key } : issuedPair(guest.folder, side);
  const tls = { pair, servers: bundle(servers).path, clients: guarded ? bundle(accepted).path : undefined };
  if (wanted.type === 'files') return { tls, bundles, certificates: [] };
  const issuer = member.mode ? shownIssuer(facts, side) : clientSigner(facts);
  if (issuer === undefined) return undefined;
  // A proxy speaks for many, so its certificate names no user; etcd's gRPC proxy insists on that.
  const commonName = side === 'peer' ? PEER_NAME : member.mode ? '' : member.name;
  const request = { path: pair.cert, origin: { issuer }, commonName, names: member.mode ? namesOf(guest, side) : [] };
  return { tls, bundles, certificates: issueStep(facts, guest, { ...request, reader: accountOf(member) }) };
}
