import { posix } from 'node:path';
import { PEER_NAME } from '../../catalog/certificate-policy.js';
import { namesOf } from '../../model/certificate-names.js';
import type { HostComponent } from '../../model/component.js';
import { claimOf } from '../../model/component-queries.js';
import type { ClientOrProxy, Facts } from '../../model/facts.js';
import { issuedPair, localAddressOf, trustPath, urlOf } from '../../model/settings.js';
import { environmentOf, type Reach } from '../../render/profile.js';
import { type ProxySettings, type ProxyTls, proxyArguments, proxyListen } from '../../render/proxy.js';
import { archEnvironment } from '../../render/service.js';
import { stamped } from '../../runtimes/stamp.js';
import type { SideName } from '../../spec/types.js';
import type { Step } from '../../steps/step.js';
import { same, union, uniqueBy } from '../../util/data.js';
import { shortHash } from '../../util/hash.js';
import { accountOf } from '../members/launch.js';
import { issueStep, type Request } from '../tls/certificates.js';
import type { ClientFacingCluster } from './client-facing.js';

/** What a client or proxy needs in order to use the cluster as it is now. */
export interface ClientSetup {
  component: HostComponent;
  certificates: Step[];
}

/** Nothing where the members' TLS has yet to come round to what the file gives the client or proxy. */
export function clientSetupOf(
  facts: Facts,
  clientFacing: ClientFacingCluster,
  clientOrProxy: ClientOrProxy,
): ClientSetup | undefined {
  const { name, mode } = clientOrProxy.declared.member;
  const component = { ...claimOf(clientOrProxy), program: clientOrProxy.declared.offer.program };
  const client = mode === 'gateway' ? PLAIN : credentialsOf(clientFacing, clientOrProxy, 'client');
  const peer = mode?.startsWith('v2') ? credentialsOf(clientFacing, clientOrProxy, 'peer') : PLAIN;
  if (!client || !peer) return undefined;
  const certificates = [client, peer].flatMap(({ request }) =>
    request ? issueStep(facts, clientOrProxy, request) : [],
  );
  const bundles = uniqueBy([...client.bundles, ...peer.bundles], ({ path }) => path);
  const members = clientFacing.endpoints;
  if (!mode) {
    const content = environmentOf(clientOrProxy.declared.offer, reachOf(clientFacing, clientOrProxy));
    return {
      component: { ...component, bundles, files: [{ path: `${clientOrProxy.folder}/env.sh`, content, mode: '644' }] },
      certificates,
    };
  }
  // A v2 proxy prefers the members that it has written down to those that it is given.
  const dataDir = `${clientOrProxy.dataDir}/${shortHash(members.map((member) => urlOf(member.peer)).join(), 8)}`;
  const proxy = {
    mode,
    name,
    own: clientOrProxy.declared.member.client,
    dataDir,
    members,
    client: client.tls,
    peer: peer.tls,
  };
  const daemon = daemonOf(clientOrProxy, proxy);
  const files = [{ path: daemon.service.environmentFile, content: '', mode: '644' }];
  return {
    component: { ...component, bundles, files, daemon, folders: [clientOrProxy.folder, clientOrProxy.dataDir] },
    certificates,
  };
}

/** How etcdctl finds the cluster as this client. A proxy's certificate is not for that. */
export function reachOf(clientFacing: ClientFacingCluster, clientOrProxy: ClientOrProxy): Reach | undefined {
  const credentials = clientOrProxy.declared.member.mode
    ? undefined
    : credentialsOf(clientFacing, clientOrProxy, 'client');
  return credentials && { endpoints: clientFacing.endpoints.map(({ client }) => urlOf(client)), tls: credentials.tls };
}

function daemonOf(
  { declared: { member, offer, runtime }, folder, dataDir }: ClientOrProxy,
  proxy: ProxySettings,
): NonNullable<HostComponent['daemon']> {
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
  bundles: HostComponent['bundles'];
  /** Set where it is for Quorate to issue the certificate. */
  request?: Request;
}

const PLAIN: Credentials = { tls: 'none', bundles: [] };

function credentialsOf(
  clientFacing: ClientFacingCluster,
  clientOrProxy: ClientOrProxy,
  side: SideName,
): Credentials | undefined {
  const { member } = clientOrProxy.declared;
  const [wanted, requirement] = [member[side].tls, clientFacing.tlsRequirements[side]];
  if (typeof requirement !== 'object') return wanted.type === requirement ? { ...PLAIN, tls: requirement } : undefined;
  if (wanted.type !== 'managed' && wanted.type !== 'files') return undefined;
  const { servers, accepted } = requirement;
  const guarded = member.mode !== undefined && requirement.demandsCertificate;
  const bundle = (trust: string[]): HostComponent['bundles'][number] => ({
    path: member.mode ? trustPath(clientOrProxy.folder, trust) : `${clientOrProxy.folder}/ca.crt`,
    trust,
  });
  const bundles = [bundle(servers), ...(guarded && !same(accepted, servers) ? [bundle(accepted)] : [])];
  const pair =
    wanted.type === 'files' ? { cert: wanted.cert, key: wanted.key } : issuedPair(clientOrProxy.folder, side);
  const tls = { pair, servers: bundle(servers).path, clients: guarded ? bundle(accepted).path : undefined };
  if (wanted.type === 'files') return { tls, bundles };
  const issuer = member.mode ? requirement.issuer : clientFacing.clientSigner;
  if (issuer === undefined) return undefined;
  // A proxy speaks for many, so its certificate names no user; etcd's gRPC proxy insists on that.
  const commonName = side === 'peer' ? PEER_NAME : member.mode || member.commonName === false ? '' : member.name;
  const names = member.mode ? namesOf(clientOrProxy, side) : [];
  return {
    tls,
    bundles,
    request: { path: pair.cert, origin: { issuer }, commonName, names, reader: accountOf(member) },
  };
}
