import { EtcdClient } from '../../etcd/client.js';
import { complaintOf, endpointOf, PROBE_TIMEOUT } from '../../etcd/probe.js';
import { type EtcdProcess, readData, readEtcdProcesses, readFlags } from '../../foreign/processes.js';
import { readSide } from '../../foreign/settings.js';
import type { HostReader } from '../../host/host.js';
import type { HostPool } from '../../host/pool.js';
import { readerOf } from '../../host/reader.js';
import type { DataIdentity, MembershipEntry } from '../../model/member.js';
import { pairOf, type Side, urlOf } from '../../model/settings.js';
import { readPair } from '../../observe/declared.js';
import { Keyring } from '../../pki/keyring.js';
import { isHostName } from '../../spec/names.js';
import type { HostSpec, KeyPairPaths } from '../../spec/types.js';
import { isLoopback, parseUrl } from '../../util/address.js';
import { listed, uniqueBy } from '../../util/data.js';
import { failure, invalid, QuorateError, refusal } from '../../util/errors.js';

/** A running member on a host. */
export interface Sighting extends DataIdentity {
  host: HostSpec;
  reader: HostReader;
  process: EtcdProcess;
  flags: Record<string, string>;
  peer: Side;
  client: Side;
  /** Whether the host runs another etcd too. */
  crowded: boolean;
}

/** What a member said, and the certificate that it took, if that was not its own. */
export interface Answer {
  version: string;
  entries: MembershipEntry[];
  admin?: KeyPairPaths;
}

export interface Discovery {
  /** In the order of their names. */
  members: { entry: MembershipEntry; sighting?: Sighting; answer?: Answer; trouble?: string }[];
}

export interface Search {
  hosts: [HostSpec, ...HostSpec[]];
  /** Tells the clusters apart where a host has several. */
  clientPort?: number;
  admin?: KeyPairPaths;
}

/** Finds a running cluster from any of its hosts. It only reads. */
export async function discover(pool: HostPool, search: Search): Promise<Discovery> {
  const keyring = new Keyring();
  const look = (host: HostSpec): Promise<Sighting[]> => sight(host, readerOf(pool.get(host)), keyring);
  const ask = (sighting: Sighting): Promise<Answer | string> => question(pool, sighting, keyring, search.admin);
  const all = await Promise.all(search.hosts.map(look));
  const clusterId = chooseCluster(search, all);
  const given = all.flat().filter((sighting) => sighting.clusterId === clusterId);
  const said = await Promise.all(given.map(ask));
  const { entries } = said.find((answer) => typeof answer !== 'string') ?? silence(given, said);

  async function find(entry: MembershipEntry): Promise<Discovery['members'][number]> {
    const isIt = (sighting: Sighting): boolean => sighting.clusterId === clusterId && sighting.memberId === entry.id;
    const sighting = given.find(isIt) ?? (await lookAround(entry, search.hosts[0], look, isIt));
    if (typeof sighting === 'string') return { entry, trouble: sighting };
    const answer = said[given.indexOf(sighting)] ?? (await ask(sighting));
    return typeof answer === 'string' ? { entry, sighting, trouble: answer } : { entry, sighting, answer };
  }
  return { members: await Promise.all(entries.toSorted((a, b) => a.name.localeCompare(b.name)).map(find)) };
}

async function sight(host: HostSpec, reader: HostReader, keyring: Keyring): Promise<Sighting[]> {
  const processes = await readEtcdProcesses(reader);
  const sightings = processes.map(async (process): Promise<Sighting[]> => {
    const flags = await readFlags(process, reader);
    const reading = { flags, reader, keyring };
    const [data, peer, client] = await Promise.all([
      readData(process, flags, reader),
      readSide(reading, 'peer'),
      readSide(reading, 'client'),
    ]);
    const crowded = processes.length > 1;
    return typeof data === 'object' ? [{ ...data, host, reader, process, flags, peer, client, crowded }] : [];
  });
  // One that cannot be read must not hide another cluster on its host.
  const readable = (await Promise.all(sightings.map((sighting) => sighting.catch(() => [])))).flat();
  return readable.length > 0 ? readable : (await Promise.all(sightings)).flat();
}

/** The one cluster that has a member on every host that was named. */
function chooseCluster({ hosts, clientPort }: Search, all: Sighting[][]): string {
  const bare = hosts.find((_, i) => all[i]?.length === 0);
  if (bare) {
    const hint = 'Name a Linux host on which a member is running, with a login that is root or may use sudo.';
    throw failure('not-found', `no etcd member runs on ${bare.name}`, hint);
  }
  const everywhere = (id: string): boolean => all.every((found) => found.some(({ clusterId }) => clusterId === id));
  const [first = []] = all;
  const fitting = first.filter(({ client }) => client.port === (clientPort ?? client.port));
  const [chosen, rival] = uniqueBy(fitting, ({ clusterId }) => clusterId).filter(({ clusterId }) =>
    everywhere(clusterId),
  );
  const urls = listed(first.map(({ client }) => urlOf(client)));
  if (fitting.length === 0 || rival) {
    throw invalid('usage', `${hosts[0].name} runs etcd at ${urls}`, 'Choose one cluster with --client-port.');
  }
  if (!chosen) {
    const names = listed(hosts.map(({ name }) => name));
    throw invalid('usage', `${names} are not in one cluster`, 'Adopt one cluster at a time.');
  }
  const stamped = all.flat().filter(({ clusterId, process }) => clusterId === chosen.clusterId && process.stamped);
  if (stamped[0]) {
    const hint = 'Use the file that it was applied from. `apply --allow adopt` finishes a takeover that was cut short.';
    throw refusal('already-managed', `Quorate already runs the etcd on ${stamped[0].host.name}`, hint);
  }
  return chosen.clusterId;
}

function silence(sightings: Sighting[], said: (Answer | string)[]): never {
  const complaints = sightings.map(({ host, client }, i) => `${urlOf(client)} on ${host.name}: ${said[i]}`);
  throw failure(
    'no-answer',
    `etcd runs, and does not give its members: ${listed(complaints)}`,
    'Bring it to health. If it turns Quorate away, name a client certificate on the hosts with --admin-cert and --admin-key.',
  );
}

/** Tries the addresses of its peer URLs, with the first host's login. Gives the reason if it is at none. */
async function lookAround(
  { peerUrls }: MembershipEntry,
  model: HostSpec,
  look: (host: HostSpec) => Promise<Sighting[]>,
  isIt: (sighting: Sighting) => boolean,
): Promise<Sighting | string> {
  let trouble = 'it is not running';
  const addresses = peerUrls.flatMap((url) => parseUrl(url)?.address ?? []);
  for (const name of addresses.filter((address) => isHostName(address) && !isLoopback(address))) {
    try {
      const found = (await look({ ...model, name })).find(isIt);
      if (found) return found;
    } catch (error) {
      if (!(error instanceof QuorateError)) throw error;
      trouble = error.message;
    }
  }
  return trouble;
}

/** Gives its complaint if it does not answer to any certificate. */
async function question(
  pool: HostPool,
  { host, reader, client, peer }: Sighting,
  keyring: Keyring,
  admin: KeyPairPaths | undefined,
): Promise<Answer | string> {
  const own = pairOf(client);
  const candidates = admin && own ? [admin] : [own, ...(own && pairOf(peer) ? [pairOf(peer)] : [])];
  const complaints: string[] = [];
  for (const pair of candidates) {
    const endpoint = await endpointOf(pool.get(host), client, keyring, pair && (await readPair(reader, pair)));
    try {
      return await EtcdClient.use(endpoint, PROBE_TIMEOUT, async (etcd) => ({
        version: (await etcd.status()).version,
        entries: await etcd.members(),
        admin: pair === own ? undefined : pair,
      }));
    } catch (error) {
      complaints.push(complaintOf(error));
    }
  }
  return complaints[0] ?? '';
}
