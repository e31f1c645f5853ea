import { posix } from 'node:path';
import { same, union, uniqueBy } from '../data.js';
import { type ProxySettings, type ProxyTls, proxyArguments, proxyListen } from '../etcd/proxy.js';
import { archEnvironment } from '../etcd/service.js';
import { issuedPair, localAddressOf, trustPath, urlOf } from '../etcd/settings.js';
import { shortHash } from '../hash.js';
import type { Facts, Guest } from '../observe/facts.js';
import { emptyKit, type Kit } from '../observe/kit.js';
import { guestId } from '../observe/record.js';
import { PEER_NAME } from '../pki/policy.js';
import { stamped } from '../runtimes/stamp.js';
import type { SideName } from '../spec/types.js';
import type { Request } from './certificates.js';
import { issueStep, namesOf } from './certificates.js';
import type { Front } from './front.js';
import { accountOf } from './launch.js';
import { environmentOf, type Reach } from './profile.js';
import type { Step } from './step.js';

/** What a client or proxy needs in order to use the cluster as it is now. */
export interface Outfit {
  kit: Kit;
  certificates: Step[];
}

/** The kit that is recorded before anything is put on a guest's host, so that it can be cleaned up. */
export function claimOf({ declared: { member }, folder }: Guest): Kit {
  return { ...emptyKit(guestId(member), `the ${member.role} ${member.name}`), folders: [folder] };
}

/** Nothing where the members' TLS has yet to come round to what the file gives the guest. */
export function outfitOf(facts: Facts, front: Front, guest: Guest): Outfit | undefined {
  const { name, mode } = guest.declared.member;
  const kit = { ...claimOf(guest), program: guest.declared.offer.program };
  const client = mode === 'gateway' ? PLAIN : credentialsOf(front, guest, 'client');
  const peer = mode?.startsWith('v2') ? credentialsOf(front, guest, 'peer') : PLAIN;
  if (!client || !peer) return undefined;
  const certificates = [client, peer].flatMap(({ request }) => (request ? issueStep(facts, guest, request) : []));
  const bundles = uniqueBy([...client.bundles, ...peer.bundles], ({ path }) => path);
  const members = front.endpoints;
  if (!mode) {
    const content = environmentOf(guest.declared.offer, reachOf(front, guest));
    return {
      kit: { ...kit, bundles, files: [{ path: `${guest.folder}/env.sh`, content, mode: '644' }] },
      certificates,
    };
  }
  // A v2 proxy prefers the members that it has written down to those that it is given.
  const dataDir = `${guest.dataDir}/${shortHash(members.map((member) => urlOf(member.peer)).join(), 8)}`;
  const proxy = { mode, name, own: guest.declared.member.client, dataDir, members, client: client.tls, peer: peer.tls };
  const daemon = daemonOf(guest, proxy);
  const files = [{ path: daemon.service.environmentFile, content: '', mode: '644' }];
  return { kit: { ...kit, bundles, files, daemon, folders: [guest.folder, guest.dataDir] }, certificates };
}

/** How etcdctl finds the cluster as this client. A proxy's certificate is not for that. */
export function reachOf(front: Front, guest: Guest): Reach | undefined {
  const credentials = guest.declared.member.mode ? undefined : credentialsOf(front, guest, 'client');
  return credentials && { endpoints: front.endpoints.map(({ client }) => urlOf(client)), tls: credentials.tls };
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
  /** Set where it is for Quorate to issue the certificate. */
  request?: Request;
}

const PLAIN: Credentials = { tls: 'none', bundles: [] };

function credentialsOf(front: Front, guest: Guest, side: SideName): Credentials | undefined {
  const { member } = guest.declared;
  const [wanted, door] = [member[side].tls, front.doors[side]];
  if (typeof door !== 'object') return wanted.type === door ? { ...PLAIN, tls: door } : undefined;
  if (wanted.type !== 'managed' && wanted.type !== 'files') return undefined;
  const { servers, accepted } = door;
  const guarded = member.mode !== undefined && door.demandsCertificate;
  const bundle = (trust: string[]): Kit['bundles'][number] => ({
    path: member.mode ? trustPath(guest.folder, trust) : `${guest.folder}/ca.crt`,
    trust,
  });
  const bundles = [bundle(servers), ...(guarded && !same(accepted, servers) ? [bundle(accepted)] : [])];
  const pair = wanted.type === 'files' ? { cert: wanted.cert, key: wanted.key } : issuedPair(guest.folder, side);
  const tls = { pair, servers: bundle(servers).path, clients: guarded ? bundle(accepted).path : undefined };
  if (wanted.type === 'files') return { tls, bundles };
  const issuer = member.mode ? door.issuer : front.clientSigner;
  if (issuer === undefined) return undefined;
  // A proxy speaks for many, so its certificate names no user; etcd's gRPC proxy insists on that.
  const commonName = side === 'peer' ? PEER_NAME : member.mode ? '' : member.name;
  const names = member.mode ? namesOf(guest, side) : [];
  return {
    tls,
    bundles,
    request: { path: pair.cert, origin: { issuer }, commonName, names, reader: accountOf(member) },
  };
}
