import { NAME_PATTERN } from '../../spec/names.js';
import { isLoopback, type Url } from '../../util/address.js';
import { same } from '../../util/data.js';
import { quoted } from '../../util/words.js';
import { type Data, type DataMap, isDataMap, type Remark } from '../model.js';
import { error, warning } from '../remarks.js';
import { canBind, isAddress, preferred, urlsOf } from '../urls.js';
import { shortened } from './hoist.js';
import { hasV2 } from './keys.js';
import { listenersOf, listeningOf } from './listeners.js';
import { hostOf, settingsOf } from './member.js';
import { type Context, type Process, placeOf, proxyModeOf } from './process.js';
import { sideTls } from './tls.js';

const INHERITED = ['source', 'runtime', 'install', 'tls', 'user', 'group', 'ssh'];
/** What the proxy's keys take over, and what Quorate works out from the members. */
const CARRIED =
  /^(name|proxy|data-dir|endpoints|listen-addr|initial-.*|.*-urls?|.*(cert|key|ca)(-file|-auth)?|.*auto-tls)$/;

/** The sections `proxies` and `clients`. `shared` is what they inherit, and `taken` the members' names. */
export function clientsAndProxiesOf(processes: Process[], shared: DataMap, taken: string[], context: Context): DataMap {
  const names = new Set(taken);
  const sections = { proxies: new Map<string, Data>(), clients: new Map<string, Data>() };
  for (const process of processes) {
    const mode = proxyModeOf(process);
    if (!mode && !process.role) continue;
    const clientOrProxy = mode ? proxyOf(process, mode, shared, context) : clientOf(process, context);
    const wanted = [process.flags.get('name')?.value, /^[a-z][\w-]*(?=\.|$)/i.exec(process.machine ?? '')?.[0]].find(
      (name) => name && name !== 'default' && NAME_PATTERN.test(name) && !names.has(name),
    );
    const section = mode ? sections.proxies : sections.clients;
    const name = wanted ?? `${mode ? 'proxy' : 'client'}${section.size + 1}`;
    names.add(name);
    const own = Object.entries(clientOrProxy).filter(
      ([key, value]) => !INHERITED.includes(key) || !same(value, shared[key]),
    );
    section.set(name, shortened(Object.fromEntries(own)));
  }
  return { proxies: Object.fromEntries(sections.proxies), clients: Object.fromEntries(sections.clients) };
}

function clientOf(process: Process, { remarks }: Context): DataMap {
  const { source, install, ssh } = settingsOf(process);
  return { host: hostOf(process, [], remarks), ssh, source, install };
}

function proxyOf(process: Process, found: string, shared: DataMap, { version, remarks }: Context): DataMap {
  const mode = found.startsWith('v2') && !hasV2(version) ? 'grpc' : found;
  if (mode !== found)
    remarks.push(warning(placeOf(process, 'proxy'), `etcd ${version} has no v2 proxy, so this becomes a gRPC proxy`));
  const listeners = proxyListenersOf(process, remarks);
  const listener = preferred(listeners) as Url;
  for (const { address } of listeners.filter((each) => !canBind(each.address))) {
    const message = `this proxy listens on ${quoted(address)}, and etcd binds IP addresses only`;
    const hint = 'Write its IP address there, or a placeholder such as <IP> to give with --set IP=…';
    remarks.push(error(placeOf(process, 'listen-addr', 'listen-client-urls'), message, hint));
  }
  const advertised = preferred(urlsOf('advertise-client-urls', process.flags.get('advertise-client-urls'), remarks));
  const dialled = [advertised, listener].flatMap((url) => (url && isAddress(url.address) ? url : []));
  const host = hostOf(process, dialled, remarks);
  const address = dialled.find((url) => !isLoopback(url.address))?.address ?? host;
  const { listen, extra } = listeningOf({ ...listener, address }, listeners, 'client', process, remarks);
  for (const url of extra)
    remarks.push(warning(placeOf(process, 'listen-client-urls'), `${url} is dropped: a proxy has one port`));
  const tls = process.flags.has('cert-file')
    ? sideTls(process, 'client', listener.secure, version, remarks)
    : undefined;
  const { state: _, ...settings } = settingsOf(process);
  for (const [flag, { place }] of process.flags) {
    if (!process.implied.has(flag) && !CARRIED.test(flag))
      remarks.push(warning(place, `${flag} is dropped for a proxy`));
  }
  return {
    host,
    address: address === host ? undefined : address,
    mode: mode === 'grpc' ? undefined : mode,
    port: listener.port === (shared.clientPort ?? 2379) ? undefined : listener.port,
    listen,
    tls: isDataMap(tls) ? tls : undefined,
    ...settings,
    service: process.settings?.service ?? 'etcd',
  };
}

function proxyListenersOf(process: Process, remarks: Remark[]): Url[] {
  const { flags, role } = process;
  if (!role) return listenersOf(process, 'client', 'etcd.listen-client-urls', remarks);
  const scheme = flags.has('cert-file') ? 'https' : 'http';
  const usual = { secure: scheme === 'https', address: '127.0.0.1', port: 23790 };
  const bare = flags.get('listen-addr');
  const urls = urlsOf('listen-addr', bare && { ...bare, value: `${scheme}://${bare.value}` }, remarks);
  return urls.length > 0 ? urls : [usual];
}
