import { posix } from 'node:path';
import { inspectData, parseData } from '../etcd/data-dir.js';
import { readFile } from '../host/files.js';
import type { HostReader } from '../host/host.js';
import { STAMP_VARIABLE } from '../host/processes.js';
import { InputFile } from '../import/input.js';
import { flagsAt } from '../import/model.js';
import { flagsOfConfig } from '../import/native/config.js';
import { flagsOfArguments, flagsOfEnvironment } from '../import/native/flags.js';
import type { DataState } from '../model/member.js';
import { failure } from '../util/errors.js';
import { type Script, sh } from '../util/shell.js';
import { parseMounts, pathOnHost } from './mounts.js';

/** A running member of any cluster, as the kernel knows it. */
export interface EtcdProcess {
  pid: string;
  /** Whether Quorate started it, under whichever name. */
  stamped: boolean;
  /** Its executable, working folder and data directory, as it sees them itself. */
  program: string;
  folder: string;
  ownDataDir: string;
  args: string[];
  /** Only the variables that are etcd's, or that tell who started it. */
  environment: Record<string, string>;
  uid: string;
  gid: string;
  parent: string;
  cgroup: string;
  /** Whether it has a file system of its own. */
  contained: boolean;
  /** Where the host has a path that it names, if anywhere. */
  locate(path: string): string | undefined;
}

/** Expands to the /proc folders of whatever may be an etcd. */
export const CANDIDATES: Script = sh`$(grep -sl ^etcd /proc/[0-9]*/comm | cut -d/ -f1-3)`;

/** What has a network of its own and is no container of the host's engine belongs to a client or proxy system, as under LXC. */
const OWN_CONTAINER = ':/(system.slice/docker-|docker/|machine.slice/libpod-|kubepods)';

/** A member is told from etcd's tools and proxies by the database that it has open. Needs Linux. */
export async function readEtcdProcesses(host: HostReader): Promise<EtcdProcess[]> {
  const [output, ownMounts] = await Promise.all([
    host.ask(sh`for proc in ${CANDIDATES}; do
  [ "$proc/ns/net" -ef /proc/self/ns/net ] || grep -qE ${OWN_CONTAINER} "$proc/cgroup" || continue
  data=$(ls -l "$proc/fd" | sed -n 's|^[^/]* -> \(/.*\)/member/snap/db\( (deleted)\)*$|\1|p' | head -n 1)
  [ -n "$data" ] || continue
  printf '\036%s\037%s\037%s\037%s\037' "\${proc#/proc/}" "$data" "$(readlink "$proc/exe")" "$(readlink "$proc/cwd")"
  cat "$proc/cmdline"; printf '\037'
  grep -azE ${`^(ETCD_.*|UPSTART_JOB|SUPERVISOR_ENABLED|${STAMP_VARIABLE})=`} "$proc/environ"; printf '\037'
  cat "$proc/status"; printf '\037'
  cat "$proc/cgroup"; printf '\037'
  [ "$proc/root" -ef / ] || cat "$proc/mountinfo"
done`),
    host.ask(sh`cat /proc/self/mountinfo`),
  ]);
  return output
    .split('\x1e')
    .slice(1)
    .map((record) => parseProcess(record.split('\x1f'), ownMounts));
}

function parseProcess(fields: string[], ownMounts: string): EtcdProcess {
  const [pid = '', ownDataDir = '', exe = '', folder = '/', words = '', variables = ''] = fields;
  const [status = '', cgroup = '', mounts = ''] = fields.slice(6);
  const firstOf = (name: string): string => new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(status)?.[1] ?? '0';
  const assignments = [...variables.matchAll(/([^=\0]+)=([^\0]*)/g)];
  const environment = Object.fromEntries(assignments.map(([, name = '', value = '']) => [name, value]));
  return {
    pid,
    stamped: STAMP_VARIABLE in environment,
    program: exe.replace(/ \(deleted\)$/, ''),
    folder,
    ownDataDir,
    args: words.split('\0').slice(1, -1),
    environment,
    uid: firstOf('Uid'),
    gid: firstOf('Gid'),
    parent: firstOf('PPid'),
    cgroup,
    contained: mounts !== '',
    locate(path: string): string | undefined {
      const absolute = posix.resolve(folder, path);
      return mounts ? pathOnHost(absolute, parseMounts(mounts), parseMounts(ownMounts)) : absolute;
    },
  };
}

/** A path that the process names, as root on the host can reach it while the process lives. */
export function throughProc({ pid, folder }: EtcdProcess, path: string): string {
  return `/proc/${pid}/root${posix.resolve(folder, path)}`;
}

const PATH_FLAG = /^(data-dir|wal-dir|.*-file)$/;

/** What it runs with, by flag name, and with the host's paths. As in etcd, a configuration file hides all else. */
export async function readFlags(process: EtcdProcess, host: HostReader): Promise<Record<string, string>> {
  const place = { file: `process ${process.pid}` };
  const words = process.args.map((value) => ({ value, place }));
  const given = new Map([...flagsOfEnvironment(flagsAt(place, process.environment)), ...flagsOfArguments(words).flags]);
  const config = given.get('config-file')?.value;
  const text = config && (await readFile(host, throughProc(process, config)));
  if (text === undefined && config) {
    const hint = 'Put it back: nothing else tells what that etcd runs with.';
    throw failure('config-missing', `${config}, which etcd (process ${process.pid}) was started from, is gone`, hint);
  }
  const flags = config ? flagsOfConfig(new InputFile(config, text ?? '')) : given;
  const values = new Map([...flags].flatMap(([flag, { value }]) => (value === '' ? [] : [[flag, value] as const])));
  if (!values.has('data-dir')) values.set('data-dir', process.ownDataDir);
  const located = (path: string): string => process.locate(path) ?? posix.resolve(process.folder, path);
  return Object.fromEntries([...values].map(([flag, value]) => [flag, PATH_FLAG.test(flag) ? located(value) : value]));
}

export async function readData(
  process: EtcdProcess,
  options: Record<string, string>,
  host: HostReader,
): Promise<DataState> {
  return parseData(await host.ask(inspectData({ dataDir: throughProc(process, process.ownDataDir), options })));
}
