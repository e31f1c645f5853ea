// Certificates made and judged by openssl, so that Quorate is not checked against its own code.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { output } from './run.js';

const DAY_MS = 86_400_000;
const KEYS = { ec: ['ec', '-pkeyopt', 'ec_paramgen_curve:P-256'], rsa: ['rsa:2048'] };

export interface PairPaths {
  cert: string;
  key: string;
}

export interface Request {
  commonName?: string;
  names?: string[];
  usages?: string;
  /** Days from now. */
  from?: number;
  to?: number;
  keyType?: keyof typeof KEYS;
  ca?: boolean;
  /** How many CAs may follow this one. */
  pathLength?: number;
  /** As openssl's configuration spells them. */
  nameConstraints?: string;
  digest?: string;
}

/** Writes NAME.crt and NAME.key. Without an issuer the certificate signs itself. */
export async function certificate(
  folder: string,
  name: string,
  issuer: PairPaths | undefined,
  {
    commonName = name,
    names = [],
    usages,
    from = -30,
    to = 3650,
    keyType = 'ec',
    ca = !issuer,
    pathLength,
    nameConstraints,
    digest = 'sha256',
  }: Request = {},
): Promise<PairPaths> {
  const cwd = join(folder, `${name}.work`);
  const pair = { cert: join(folder, `${name}.crt`), key: join(folder, `${name}.key`) };
  const purposes = usages ?? (ca ? '' : 'serverAuth,clientAuth');
  const config = [
    `[ca]\ndefault_ca=own\n[own]\ndatabase=index\nnew_certs_dir=.\nrand_serial=yes\ndefault_md=${digest}\npolicy=policy`,
    'x509_extensions=extensions\n[policy]\ncommonName=supplied\n[extensions]',
    `basicConstraints=critical,CA:${ca ? 'TRUE' : 'FALSE'}${pathLength === undefined ? '' : `,pathlen:${pathLength}`}`,
    nameConstraints ? `nameConstraints=critical,${nameConstraints}` : '',
    ca ? 'keyUsage=critical,keyCertSign' : '',
    purposes && `extendedKeyUsage=${purposes}`,
    names.length > 0 ? `subjectAltName=${names.map((each) => `${isIP(each) ? 'IP' : 'DNS'}:${each}`).join()}` : '',
  ];
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, 'index'), '');
  writeFileSync(join(cwd, 'config'), `${config.join('\n')}\n`);
  const openssl = (...args: string[]) => output('openssl', args, { cwd });
  const subject = ['-subj', `/CN=${commonName}`];
  await openssl('req', '-new', '-newkey', ...KEYS[keyType], '-nodes', '-keyout', pair.key, ...subject, '-out', 'csr');
  const signer = issuer ? ['-cert', issuer.cert, '-keyfile', issuer.key] : ['-selfsign', '-keyfile', pair.key];
  const dates = ['-startdate', dateIn(from), '-enddate', dateIn(to)];
  await openssl('ca', '-batch', '-notext', '-config', 'config', '-in', 'csr', '-out', pair.cert, ...signer, ...dates);
  return pair;
}

export function concatenate(target: string, ...paths: string[]): string {
  writeFileSync(target, paths.map((path) => readFileSync(path, 'utf8')).join(''));
  return target;
}

export function pemOf({ cert, key }: PairPaths) {
  return { cert: readFileSync(cert, 'utf8'), key: readFileSync(key, 'utf8') };
}

/** The serial number, issuer and end of the certificate that a port shows now. */
export function shownAt(address: string, port: number): Promise<string> {
  const script = 'openssl s_client -connect "$0" </dev/null 2>/dev/null | openssl x509 -noout -serial -issuer -enddate';
  return output('sh', ['-c', script, `${address}:${port}`]);
}

function dateIn(days: number): string {
  return new Date(Date.now() + days * DAY_MS).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, '');
}
