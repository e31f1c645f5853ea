import { findOption, hasOption, normaliseOptions } from '../catalog/options/check.js';
import { isSwitchedOn, itemsOf } from '../catalog/options/values.js';
import { readFile } from '../host/files.js';
import type { HostReader } from '../host/host.js';
import { PEER_URLS, preferred } from '../import/urls.js';
import { type Settings, type Side, type SideTls, urlOf } from '../model/settings.js';
import type { Keyring } from '../pki/keyring.js';
import type { SideName } from '../spec/types.js';
import { bindable, isWildcard, parseUrl, type Url } from '../util/address.js';
import { union } from '../util/data.js';

type Flags = Record<string, string>;

interface Reading {
  flags: Flags;
  reader: HostReader;
  keyring: Keyring;
}

const ADVERTISED = { peer: PEER_URLS, client: 'advertise-client-urls' };
const DEFAULT_URLS = { peer: 'http://localhost:2380', client: 'http://localhost:2379' };

/** A foreign member in Quorate's own terms, so that it is probed, judged and rolled as any other. */
export async function readSettings(
  reading: Reading,
  known: Pick<Settings, 'version' | 'program' | 'user' | 'dataDir' | 'folder'>,
): Promise<Settings> {
  const { flags } = reading;
  const [peer, client] = await Promise.all([readSide(reading, 'peer'), readSide(reading, 'client')]);
  const options = normaliseOptions(Object.fromEntries(Object.entries(flags).filter(([flag]) => findOption(flag))));
  const name = flags.name ?? 'default';
  return { ...known, name, runtime: { type: 'external' }, service: name, peer, client, options };
}

/** Only a member that answers tells its version, and so which of its variables it has ignored. */
export function atVersion(settings: Settings, version: string): Settings {
  const options = Object.entries(settings.options).filter(([flag]) => hasOption(flag, version));
  return { ...settings, version, options: Object.fromEntries(options) };
}

export async function readSide(reading: Reading, side: SideName): Promise<Side> {
  const urlsIn = (flag: string): Url[] =>
    itemsOf(reading.flags[flag] ?? DEFAULT_URLS[side]).flatMap((text) => parseUrl(text.replace(/\/$/, '')) ?? []);
  const bound = urlsIn(`listen-${side}-urls`).map((url) => ({ ...url, address: bindable(url.address) }));
  // Only a first start reads the peers' flag, so it may have been left behind or deleted since.
  const isStale = (url: Url): boolean =>
    side === 'peer' && !(reading.flags[PEER_URLS] && bound.some(({ secure }) => secure === url.secure));
  const advertised = urlsIn(ADVERTISED[side]).filter((url) => !isStale(url));
  const main = preferred(advertised) ?? preferred(bound) ?? { secure: false, address: 'localhost', port: 0 };
  const isMain = ({ secure, port }: Url): boolean => secure === main.secure && port === main.port;
  const listen = bound.filter(isMain).map(({ address }) => address);
  return {
    ...main,
    listen: listen.length > 0 ? listen : [main.address],
    alsoListen: bound.filter((url) => !isMain(url)).map(urlOf),
    alsoAdvertise: advertised.filter((url) => url !== main && !isWildcard(url.address)).map(urlOf),
    tls: await readTls(reading, side, main.secure),
  };
}

async function readTls({ flags, reader, keyring }: Reading, side: SideName, secure: boolean): Promise<SideTls> {
  const flag = (name: string): string | undefined => flags[side === 'peer' ? `peer-${name}` : name];
  const [cert, key, ca] = [flag('cert-file'), flag('key-file'), flag('trusted-ca-file') ?? flag('ca-file')];
  if (!secure) return { mode: 'none' };
  if (!cert || !key) return { mode: 'auto' };
  // Without a CA of its own, it is known by the other side's, or by its own certificate.
  const anchors = ca ? [ca] : [cert, flags['trusted-ca-file'] ?? [], flags['peer-trusted-ca-file'] ?? []].flat();
  const bundles = await Promise.all(anchors.map((path) => readFile(reader, path)));
  const demanded = isSwitchedOn(flag('client-cert-auth')) || flag('ca-file') !== undefined;
  return {
    mode: 'verified',
    pair: { cert, key },
    trust: union(...bundles.map((pem) => keyring.addAuthorities(pem))),
    clientAuth: demanded || ca !== undefined,
  };
}
