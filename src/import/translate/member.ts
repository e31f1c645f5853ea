import { posix } from 'node:path';
import { hazardsOf, mustBeDurable } from '../../spec/checks/volatile.js';
import { isHostName } from '../../spec/names.js';
import { isLoopback } from '../../util/address.js';
import { quoted } from '../../util/words.js';
import { type DataMap, isDataMap, type Remark } from '../model.js';
import { warning } from '../remarks.js';
import { isAddress } from '../urls.js';
import { optionsOf } from './options.js';
import { type Context, isOn, type Process, placeOf } from './process.js';
import type { Member } from './roster.js';
import { sidesOf } from './sides.js';
import { tlsOf } from './tls.js';

/** Every key of a member, as if it shared nothing with the others. */
export function memberOf(member: Member, isAlone: boolean, context: Context): DataMap {
  const { version, remarks } = context;
  const { process } = member;
  const { peer, client } = sidesOf(member, isAlone, remarks);
  const host = hostOf(process, [peer, client], remarks);
  const own = (address: string): string | undefined => (address === host ? undefined : address);
  const addresses =
    peer.address === client.address
      ? { address: own(peer.address) }
      : { peerAddress: own(peer.address), clientAddress: own(client.address) };
  const settings = settingsOf(process);
  const dataDir = dataDirOf(process, remarks);
  return {
    host,
    ...addresses,
    source: settings.source,
    runtime: settings.runtime,
    tls: settings.tls ?? tlsOf(process, { peer: peer.secure, client: client.secure }, version, remarks),
    clientPort: client.port === 2379 ? undefined : client.port,
    peerPort: peer.port === 2380 ? undefined : peer.port,
    listen: { peer: peer.listen, client: client.listen },
    extraUrls: { peer: peer.extra, client: client.extra, advertise: client.further },
    dataDir,
    volatile: isVolatile(process, dataDir, remarks) || undefined,
    ...settings,
    ...optionsOf(process, version, remarks),
  };
}

function isVolatile(process: Process, dataDir: string, remarks: Remark[]): boolean {
  const { runtime } = process.settings ?? {};
  if (!mustBeDurable(String(isDataMap(runtime) ? runtime.type : runtime))) return false;
  const options = {
    'wal-dir': process.flags.get('wal-dir')?.value ?? '',
    'unsafe-no-fsync': String(isOn(process, 'unsafe-no-fsync')),
  };
  const hazards = hazardsOf({ dataDir, options });
  for (const { flag, problem, remedy } of hazards) {
    const hint = `If the data matters, change that after the takeover. ${remedy}, and take \`volatile\` out.`;
    remarks.push(warning(placeOf(process, flag), `${problem}, so the file says \`volatile: true\``, hint));
  }
  return hazards.length > 0;
}

/** Members that share a host cannot share a service, so each gets one that is named after it. */
export function withOwnServices(members: DataMap[], names: string[]): DataMap[] {
  return members.map((member, index) => {
    const isShared = members.some(
      (other) => other !== member && other.host === member.host && other.service === member.service,
    );
    return isShared ? { ...member, service: `${member.service ?? 'etcd'}-${names[index]}` } : member;
  });
}

/** Where SSH goes: by preference an advertised address, which is known to be reachable. */
export function hostOf(process: Process, sides: { address: string; listen?: string[] }[], remarks: Remark[]): string {
  const { host, machine } = process;
  const known = [...sides.map(({ address }) => address), ...sides.flatMap(({ listen }) => listen ?? [])];
  const found = host ?? known.find((address) => isAddress(address) && !isLoopback(address));
  if (found) return found;
  if (machine && isHostName(machine)) return machine;
  if (sides.some(({ address }) => isLoopback(address))) {
    const message = 'nothing says which machine this is, so the host is localhost: this one, without SSH';
    remarks.push(warning(process.place, message, 'Set `host` if it is another.'));
  }
  return 'localhost';
}

/** Without those that repeat Quorate's defaults. */
export function settingsOf({ settings = {} }: Process): DataMap {
  const defaults: DataMap = {
    source: 'release',
    runtime: 'systemd',
    service: 'etcd',
    user: 'etcd',
    state: 'running',
    group: settings.user ?? 'etcd',
  };
  const entries = Object.entries({
    ...settings,
    source: settings.source ?? (settings.runtime === 'external' ? undefined : 'path'),
  }).flatMap(([key, written]) => {
    const bare =
      isDataMap(written) && Object.entries(written).every(([name, value]) => name === 'type' || value === undefined);
    const value = bare ? written.type : written;
    return value === undefined || value === defaults[key] ? [] : [[key, value]];
  });
  return Object.fromEntries(entries);
}

/** Always written, since the default would move with the cluster's name. */
function dataDirOf(process: Process, remarks: Remark[]): string {
  const written = process.flags.get('data-dir')?.value;
  if (written?.startsWith('/')) return posix.resolve(written);
  const assumed = posix.resolve('/var/lib/etcd', written ?? 'default');
  const problem = written ? `the data directory ${quoted(written)} is relative` : 'no data directory is named';
  const message = `${problem}, so ${assumed} is assumed, as under a package's unit`;
  remarks.push(warning(placeOf(process, 'data-dir'), message, 'Correct `dataDir` if the data is elsewhere.'));
  return assumed;
}
