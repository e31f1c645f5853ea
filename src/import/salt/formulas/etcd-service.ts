import { findOption } from '../../../catalog/options/check.js';
import { isEtcdFlag } from '../../flags.js';
import { type DataMap, type Flags, flagsAt, type Instance, type Remark, type Setting } from '../../model.js';
import type { Field } from '../field.js';
import type { Minion } from '../minions.js';
import { scalarValue } from '../scalars.js';
import { readContainer } from './etcd-container.js';
import { mirrorOf, type Origin, releaseSource, type Wishes } from './sources.js';

const DEFAULT_VERSION = '3.2.24';
const DEFAULTS = {
  name: 'etcd0',
  'data-dir': '/var/lib/etcd/etcd0',
  'initial-cluster': 'etcd0=https://127.0.0.1:2380',
  'initial-advertise-peer-urls': 'https://127.0.0.1:2380',
  'listen-peer-urls': 'https://127.0.0.1:2380',
  'advertise-client-urls': 'https://127.0.0.1:2379',
  'listen-client-urls': 'https://127.0.0.1:2379',
};
const AUTO_TLS = { 'auto-tls': 'true', 'peer-auto-tls': 'true' };
/** All that the formula passes from `service` to a container. */
const IN_CONTAINER = [...Object.keys(DEFAULTS), 'initial-cluster-state', 'initial-cluster-token'];

const RETIRED: [string, string][] = [
  ['etcdctl', '`quorate env` prints what etcdctl needs'],
  ['os arch pkg realhome dl:format dl:src_url dl:archive_name dl:unpack_opts', "Quorate picks each host's archive"],
  ['src_hashurl src_hashsum', 'a release is checked against its own SHA256SUMS'],
  ['tmpdir dl:opts dl:retries dl:interval', "Quorate downloads on the operator's machine"],
  ['service:etcd_endpoints', 'nothing ever read it'],
  ['datadir', 'it is only the working directory; the data is in `service:data_dir`'],
  ['bakdir', 'the formula never used it; `backup` takes snapshots'],
  ['logdir', 'only upstart needs a log file, which is `runtime.logFile`'],
  ['symhome', 'the link to the current version is `current` under `install.prefix`'],
  ['command linux:symlink', 'the program is always etcd'],
  ['service_enabled', 'a member always starts at boot, unless it has `state: stopped`'],
];

/** etcd-formula: `etcd:service`, `docker`, `dl` and the keys beside them. */
export function readService(minion: Minion, wishes: Wishes, remarks: Remark[]): Instance {
  const { etcd, machine } = minion;
  const service = etcd.get('service');
  const inContainer = etcd.get('docker:enabled').truth() === true;
  const flags = readFlags(service, inContainer);
  // The formula's list fits only its own member, and etcd makes the same of none.
  const isListed = !['name', 'initial-advertise-peer-urls', 'discovery', 'discovery-srv'].some((flag) =>
    flags.has(flag),
  );
  const defaults = flagsAt(service.at, { ...DEFAULTS, ...AUTO_TLS });
  if (!isListed) defaults.delete('initial-cluster');
  const instance = { place: service.at, flags, defaults, machine: machine ?? minion.name.peek() };
  const described = inContainer
    ? readContainer(etcd, instance, wishes, remarks)
    : { ...instance, ...onHost(etcd, wishes) };
  const admin = adminOf(etcd.get('etcdctl'));
  etcd.dropAll(RETIRED);
  return { ...described, admin };
}

function adminOf(etcdctl: Field): Instance['admin'] {
  if (etcdctl.node?.kind !== 'map') return undefined;
  const [cert, key] = ['cert', 'key'].map((name) => etcdctl.first(name, `${name}_file`).peek());
  return cert?.startsWith('/') && key?.startsWith('/') ? { cert, key } : undefined;
}

/** Other formulas keep their keys under `etcd` too. Theirs must not be read as this one's default cluster. */
export function looksForeign(etcd: Field, instance: Instance): boolean {
  const describes = Object.keys(DEFAULTS).some((flag) => flag !== 'name' && instance.flags.has(flag));
  return !describes && !etcd.get('docker:enabled').present && etcd.unread().length > 0;
}

function readFlags(service: Field, inContainer: boolean): Flags {
  const flags: Flags = new Map();
  for (const [key, field] of service.entries()) {
    const flag = key.toLowerCase().replaceAll('_', '-');
    if (!isEtcdFlag(flag)) continue;
    if (flag === 'initial-cluster-token') field.drop('only a first start reads it');
    else if (flag === 'initial-cluster-state') field.ignore();
    else if (inContainer && !IN_CONTAINER.includes(flag)) field.drop('the formula does not pass it to the container');
    else {
      const setting = settingOf(key, flag, field);
      if (setting) flags.set(flag, setting);
    }
  }
  return flags;
}

function settingOf(key: string, flag: string, field: Field): Setting | undefined {
  const { node, at: place } = field;
  if (node?.kind !== 'scalar') return { value: field.texts().join(), place };
  const [text = '', typed] = [field.text(), scalarValue(node)];
  if (typed === false && flag in AUTO_TLS && key !== flag) {
    field.warn(`has no effect: the formula's own \`${flag}\` stays on, and serves where no certificate is named`);
    return undefined;
  }
  // The formula passes what equals true as a bare flag, drops what equals false, and exports the rest.
  const isSwitch = typeof typed === 'boolean' || typed === 0n || typed === 1n;
  const wasLost = isSwitch ? !typed && findOption(flag) !== undefined : key.includes('-');
  if (wasLost) field.warn('is carried over, although the formula does not pass it to etcd as it is written');
  return { value: typeof typed === 'boolean' ? String(typed) : text, place };
}

function onHost(etcd: Field, wishes: Wishes): Pick<Instance, 'version' | 'settings'> {
  const managesUsers = etcd.get('manage_users').truth() !== false;
  const [user, group] = [etcd.get('user').text(), etcd.get('group').text() ?? 'etcd'];
  const { source, version, install } = installationOf(etcd, wishes);
  etcd.get('docker').drop('it is not enabled');
  const extra = etcd.get('service:cmd_args');
  if (extra.peek()) extra.warn('is dropped: the formula passes it to a container only', 'Flags go under `options`.');
  const account = managesUsers ? { user, group } : { user: 'root' };
  return { version, settings: { source, install, ...account, service: etcd.get('service_name').text() } };
}

function installationOf(etcd: Field, wishes: Wishes): Origin & { install?: DataMap } {
  const [stated, upstream, base] = [etcd.get('version'), etcd.get('use_upstream_repo'), etcd.get('dl:base_uri')];
  const isHomebrew = upstream.peek() === 'homebrew';
  if (isHomebrew || upstream.truth() === false) {
    etcd.dropAll([['version prefix dl linux', 'the formula downloads no release here']]);
    return { source: isHomebrew ? 'package' : 'path' };
  }
  const [mirror, prefix, priority] = [
    mirrorOf(base, base.text()),
    etcd.get('prefix').text(),
    etcd.get('linux:altpriority'),
  ];
  const install = {
    prefix: prefix?.replace(/(?<=.)\/$/, '') ?? '/usr/local/coreos',
    alternatives: priorityOf(priority),
  };
  const release = { source: releaseSource(mirror), install };
  if (wishes.version) {
    stated.ignore();
    return release;
  }
  const version = stated.setting();
  if (version) return { ...release, version };
  stated.warn(
    `is not set, so the formula's default is taken, ${DEFAULT_VERSION}`,
    'Name another with --set etcd.version=…',
  );
  const implied = { value: DEFAULT_VERSION, place: etcd.at };
  if (mirror || prefix || install.alternatives) return { ...release, version: implied };
  return { source: { type: 'path', dir: etcd.get('symhome').text() ?? '/opt/etcd' }, version: implied };
}

/** The formula's example draws it at random, and any positive number does the same. */
function priorityOf(priority: Field): number | undefined {
  if (priority.node?.kind !== 'unknown') return Math.max(0, Number(priority.text() ?? 0)) || undefined;
  priority.ignore();
  priority.warn('is computed by Salt, so 50 stands in for it', 'Check `install.alternatives`.');
  return 50;
}
