import { atLeast } from '../../catalog/version.js';
import type { SideName } from '../../spec/types.js';
import { same } from '../../util/data.js';
import { type Data, type DataMap, isDataMap, type Remark } from '../model.js';
import { error, question, warning } from '../remarks.js';
import { isOn, type Process, placeOf } from './process.js';

const KEY_FILE = /(^|[-_./])(priv(ate)?)?key(\.pem)?$/i;

/** The scheme of a side's URL decides: etcd ignores certificates on a plain one. */
export function tlsOf(
  process: Process,
  secure: Record<SideName, boolean>,
  version: string | undefined,
  remarks: Remark[],
): Data {
  const served = sideTls(process, 'client', secure.client, version, remarks);
  const client = isDataMap(served) ? { ...served, admin: process.admin } : served;
  const peer = sideTls(process, 'peer', secure.peer, version, remarks);
  const files = (kind: Data): Data => (isDataMap(kind) ? { ...kind, clientAuth: undefined, admin: undefined } : kind);
  return same(files(client), peer) ? client : { client, peer };
}

export function sideTls(
  process: Process,
  side: SideName,
  secure: boolean,
  version: string | undefined,
  remarks: Remark[],
): Data {
  const [prefix, otherPrefix] = side === 'peer' ? ['peer-', ''] : ['', 'peer-'];
  const setting = (flag: string): string | undefined => process.flags.get(flag)?.value;
  const [cert, key] = [setting(`${prefix}cert-file`), setting(`${prefix}key-file`)];
  const place = placeOf(process, `${prefix}cert-file`, `${prefix}auto-tls`, `listen-${side}-urls`, 'initial-cluster');
  const auto = isOn(process, `${prefix}auto-tls`);
  if (!secure) {
    if (cert || (auto && !process.implied.has(`${prefix}auto-tls`)))
      remarks.push(
        warning(place, `${prefix}${cert ? 'cert-file' : 'auto-tls'} is dropped: the ${side} URL is plain http`),
      );
    return 'none';
  }
  if (!cert || !key) {
    const hint = `Add the file that sets them, or --set etcd.${prefix}cert-file=PATH --set etcd.${prefix}key-file=PATH`;
    if (!auto) remarks.push(error(place, `the ${side} URL is https, but there is no certificate and key for it`, hint));
    return 'auto';
  }
  checkRoles(process, prefix, remarks);
  const caOf = (own: string): string | undefined => setting(`${own}trusted-ca-file`) ?? setting(`${own}ca-file`);
  const kind: DataMap = { type: 'files', cert, key, ca: caOf(prefix) ?? caOf(otherPrefix) ?? cert };
  const demanded = isOn(process, `${prefix}client-cert-auth`) || process.flags.has(`${prefix}ca-file`);
  const [trusted, older] = [setting(`${prefix}trusted-ca-file`), setting(`${prefix}ca-file`)];
  const named = `--set etcd.${prefix}trusted-ca-file=PATH`;
  if (!caOf(prefix) && (demanded || side === 'peer')) {
    const message = `no CA is named for the ${side} side, so etcd trusts those of the system`;
    const hint = `Name the CA, or the system's bundle, with ${named}`;
    remarks.push(question(place, message, hint, `${kind.ca} stands in as \`ca\``));
  } else if (!caOf(prefix)) {
    const message = `no CA is named for the ${side} side, so Quorate checks its certificate against ${kind.ca}`;
    remarks.push(warning(place, message, 'Check `ca` under `tls`.'));
  } else if (trusted && older && trusted !== older) {
    const message = `${prefix}ca-file and ${prefix}trusted-ca-file differ, and the file takes one bundle of CAs`;
    const hint = `Name one that holds both with ${named} --set etcd.${prefix}ca-file=PATH`;
    remarks.push(question(placeOf(process, `${prefix}ca-file`), message, hint, `only ${trusted} is trusted`));
  }
  // From 3.4 a trusted CA alone makes etcd demand certificates.
  const checks = demanded || (caOf(prefix) !== undefined && (!version || atLeast(version, '3.4')));
  if (side === 'peer' && !checks)
    remarks.push(warning(place, "peers will check each other's certificates, which must allow client authentication"));
  if (side === 'client' && checks && !demanded && !version) {
    const message = 'trusted-ca-file alone makes clients show a certificate from etcd 3.4 on, and no version is named';
    const hint = 'Name it with --set etcd.version=…, or if they must show one, give --set etcd.client-cert-auth=true';
    remarks.push(question(placeOf(process, 'trusted-ca-file'), message, hint, 'they will have to'));
  }
  return side === 'client' && !checks ? { ...kind, clientAuth: false } : kind;
}

/** Published examples have these paths mixed up, and etcd does not start with them. */
function checkRoles({ flags }: Process, prefix: string, remarks: Remark[]): void {
  const key = flags.get(`${prefix}key-file`)?.value ?? '';
  if (KEY_FILE.test(key)) return;
  for (const flag of ['cert-file', 'trusted-ca-file', 'ca-file'].map((name) => prefix + name)) {
    const { value, place } = flags.get(flag) ?? {};
    if (!value || !place || value === key || !KEY_FILE.test(value)) continue;
    const message = `${flag} is named like a private key, and ${prefix}key-file is not`;
    remarks.push(warning(place, message, 'Check `cert`, `key` and `ca` under `tls`.'));
  }
}
