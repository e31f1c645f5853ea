import { flagOfVariable } from '../../catalog/options/check.js';
import { listed } from '../../util/data.js';
import { isEtcdFlag } from '../flags.js';
import type { InputFile } from '../input.js';
import type { DataMap, Flags, Instance, Setting } from '../model.js';
import { warning } from '../remarks.js';
import { flagsOfEnvironment } from './flags.js';
import { ARGUMENT_VARIABLE, type Variables } from './variables.js';

/** Go's runtime and its HTTP client read these. Any other variable may hold a secret. */
const CARRIED = /^(GO[A-Z]+|GRPC_GO_\w+|TZ|(https?|no)_proxy|(HTTPS?|NO)_PROXY)$/;
const VERSION_VARIABLES = ['ETCD_VERSION', 'ETCD_VER', 'ETCD_IMAGE_TAG'];
/** etcdctl's certificate and key, for the v3 and the v2 API. */
const ADMIN_VARIABLES = [
  ['ETCDCTL_CERT', 'ETCDCTL_KEY'],
  ['ETCDCTL_CERT_FILE', 'ETCDCTL_KEY_FILE'],
];

/** Whether a variable that is no flag of etcd can go in the file: it is known to be harmless, and holds no login. */
export function isCarried(name: string, value: string): boolean {
  return CARRIED.test(name) && !/[@\uFDD0]/.test(value);
}

export interface Environment {
  flags: Flags;
  version?: Setting;
  /** For the runtime's `env`. */
  env?: DataMap;
  /** The client certificate that etcdctl is given. */
  admin?: Instance['admin'];
}

/** An environment file, or a script that starts etcd. */
export function isScript({ text }: InputFile): boolean {
  if (/^[ \t]*(export[ \t]+)?(ETCD_[A-Z0-9_]+[ \t]*=|DAEMON_ARGS=)/m.test(text)) return true;
  const starts =
    /^[ \t]*(exec |sudo |nohup )?([\w/.-]{0,200}\/)?(etcd +(--?[a-z]|\\|grpc-proxy|gateway)|(docker|podman) +(run\b|\\))/m;
  return starts.test(text) && text.includes('etcd') && !/^[\w-]+:( |$)/m.test(text);
}

/** Nothing but assignments and comments, as in a package's untouched file. */
export function isAssignments({ text }: InputFile): boolean {
  return text.includes('=') && text.split('\n').every((line) => /^\s*([#;]|$|(export\s+)?\w+=)/.test(line));
}

/** Sorts the variables that etcd is given into its flags and the rest. */
export function environmentOf(given: Map<string, Setting>, { used, remarks }: Variables, carry: boolean): Environment {
  const isFlag = (name: string): boolean => isEtcdFlag(flagOfVariable(name) ?? '') && !VERSION_VARIABLES.includes(name);
  const pathIn = (name: string): string | undefined => /^\/[^\uFDD0]+$/.exec(given.get(name)?.value ?? '')?.[0];
  const adminNames = ADMIN_VARIABLES.find((names) => names.every(pathIn)) ?? [];
  const [cert, key] = adminNames.map(pathIn);
  const isHelper = (name: string): boolean =>
    used.has(name) || adminNames.includes(name) || VERSION_VARIABLES.includes(name) || ARGUMENT_VARIABLE.test(name);
  const others = [...given].filter(([name, { value }]) => !name.startsWith('ETCD_') && !isHelper(name) && value !== '');
  const carried = others.filter(([name, { value }]) => carry && isCarried(name, value));
  const dropped = others.filter((entry) => !carried.includes(entry));
  const [first] = dropped;
  if (first)
    remarks.push(
      warning(
        first[1].place,
        `these variables are dropped: ${listed(dropped.slice(0, 20).map(([name]) => name))}`,
        "What etcd needs goes under the runtime's `env`.",
      ),
    );
  return {
    flags: flagsOfEnvironment(new Map([...given].filter(([name]) => isFlag(name) || !isHelper(name)))),
    version: VERSION_VARIABLES.map((name) => given.get(name)).find((setting) => setting?.value),
    admin: cert && key ? { cert, key } : undefined,
    env: carried.length > 0 ? Object.fromEntries(carried.map(([name, { value }]) => [name, value])) : undefined,
  };
}
