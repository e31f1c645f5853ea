import { posix } from 'node:path';
import { flagOfVariable } from '../catalog/options/check.js';
import type { HostReader } from '../host/host.js';
import { isEtcdFlag } from '../import/flags.js';
import type { Supervisor } from '../model/predecessor.js';
import { printStaticPodPath } from '../runtimes/kubelet.js';
import { sh } from '../util/shell.js';
import type { EtcdProcess } from './processes.js';

export interface Supervision {
  supervisors: Supervisor[];
  /** Why it cannot be stopped and started again from here. */
  obstacle?: string;
  /** What it runs from, if that is an image. */
  container?: { runtime: 'docker' | 'podman' | 'static-pod'; image?: string; name?: string };
}

type Engine = 'docker' | 'podman';

export const KUBEADM_PKI = '/etc/kubernetes/pki/etcd/';

const OTHER_SUPERVISORS = /^(runsv|s6-supervise|supervise|supervisor?d|supervise-daemo|daemon|monit)$/;

/** Only a first start reads these, and they may be secret. */
const BOOTSTRAP_SECRETS = /^(initial-cluster-token|discovery.*)$/;

/** The kernel's control groups say who started a process, whatever that is called. */
export async function readSupervision(process: EtcdProcess, host: HostReader): Promise<Supervision> {
  const { cgroup, contained, environment } = process;
  if (contained && cgroup.includes('kubepods')) return readPod(process, host);
  const [, kind, id] = [...cgroup.matchAll(/(docker|libpod)[-/]([\da-f]{64})/g)].at(-1) ?? [];
  if (contained && id) return readContainer(process, kind === 'docker' ? 'docker' : 'podman', id, host);
  const unit = await readUnit(process.pid, cgroup, host);
  if (unit) return { supervisors: [unit] };
  const parent = (await host.ask(sh`cat ${`/proc/${process.parent}/comm`}`)).trim();
  const other =
    (contained && 'an unknown container engine') ||
    (environment.UPSTART_JOB && 'Upstart') ||
    (environment.SUPERVISOR_ENABLED && 'supervisord') ||
    (/\/user@\d+\.service\/.*\.service$/m.test(cgroup) && parent === 'systemd' && "a user's own systemd") ||
    (OTHER_SUPERVISORS.test(parent) && parent);
  return other ? { supervisors: [], obstacle: `${other} runs it` } : { supervisors: [byHand(process)] };
}

function byHand({ environment, program, args, folder, uid, gid }: EtcdProcess): Supervisor {
  const variables = Object.entries(environment).filter(([name]) => {
    const flag = flagOfVariable(name) ?? '';
    return (isEtcdFlag(flag) || flag === 'unsupported-arch') && !BOOTSTRAP_SECRETS.test(flag);
  });
  const command = [...variables.map((variable) => variable.join('=')), program, ...args];
  return { type: 'shell', command, folder, account: `${uid}:${gid}` };
}

/** The unit that exists for this process. One that was started from a login or by cron lies in somebody else's. */
async function readUnit(pid: string, cgroup: string, host: HostReader): Promise<Supervisor | undefined> {
  const name = /^\d+:(?:name=systemd)?:(?!.*\/user@\d+\.service\/).*\/([^/\n]+)\.service$/m.exec(cgroup)?.[1];
  if (name === undefined) return undefined;
  const { main, state } = await readUnitState(name, host);
  const dedicated = name.includes('etcd') || (main === pid && name !== 'rc-local');
  return state !== undefined && dedicated
    ? { type: 'unit', name, enabled: startsAtBoot(state), active: true }
    : undefined;
}

function startsAtBoot(state: string | undefined): boolean {
  // A unit made from an init script says no more than this.
  return state === 'enabled' || state === 'generated';
}

async function readUnitState(name: string, host: HostReader): Promise<{ main?: string; state?: string }> {
  const output = await host.ask(sh`systemctl show -p MainPID -p UnitFileState -- ${`${name}.service`}`);
  return { main: /^MainPID=(.*)$/m.exec(output)?.[1], state: /^UnitFileState=(.*)$/m.exec(output)?.[1] };
}

/** A unit of this name that runs nothing now, and could at the next boot. */
export async function readIdleUnit(name: string, host: HostReader): Promise<Supervisor[]> {
  const { main, state } = await readUnitState(name, host);
  const idle = main === '0' && state && state !== 'masked';
  return idle ? [{ type: 'unit', name, enabled: startsAtBoot(state), active: false }] : [];
}

async function readContainer(process: EtcdProcess, engine: Engine, id: string, host: HostReader): Promise<Supervision> {
  const fields = ['Name', 'Config.Image', 'HostConfig.RestartPolicy.Name', 'HostConfig.AutoRemove'];
  const format = fields.map((field) => `{{.${field}}}`).join('|');
  const answer = await host.ask(sh`timeout 30 ${engine} container inspect --format ${format} ${id}`);
  const [name = '', image, restart, removes] = answer.trim().replace(/^\//, '').split('|');
  const container = { runtime: engine, image, name };
  const blocked = (obstacle: string): Supervision => ({ supervisors: [], obstacle, container });
  if (!name) return blocked(`${engine} does not answer`);
  const unit = await readWrappingUnit(engine, name, id, host);
  const data = process.locate(process.ownDataDir);
  const anonymous = data === undefined || /\/volumes\/[\da-f]{64}\//.test(data);
  // A unit may well remove the container, and its volumes, when it stops.
  if (anonymous && (removes === 'true' || unit)) return blocked(`its data would go with the container ${name}`);
  if (unit && /^(always|unless-stopped)$/.test(restart ?? ''))
    return blocked(`${engine} would restart the container ${name} behind its unit`);
  if (unit) return { supervisors: [unit], container };
  if (engine === 'podman' || removes === 'true') return blocked(`the container ${name} could not be put back`);
  const unmounted = data === undefined ? process.ownDataDir : undefined;
  return { supervisors: [{ type: 'container', id, name, restart: restart || 'no', unmounted }], container };
}

/** A unit holds the engine's client or monitor, and not the container's own process. */
async function readWrappingUnit(
  engine: Engine,
  name: string,
  id: string,
  host: HostReader,
): Promise<Supervisor | undefined> {
  const answer = await host.ask(sh`for proc in $(grep -slx -e ${engine} -e conmon /proc/[0-9]*/comm | cut -d/ -f1-3); do
  grep -qzxE 'run|start|--cid|-c' "$proc/cmdline" || continue
  grep -qzxF -e ${name} -e ${`--name=${name}`} -e ${id} "$proc/cmdline" || continue
  printf '\036%s\037' "\${proc#/proc/}"; cat "$proc/cgroup"
done`);
  const clients = answer.split('\x1e').map((client) => client.split('\x1f'));
  const units = await Promise.all(clients.map(([pid = '', cgroup = '']) => readUnit(pid, cgroup, host)));
  return units.find((unit) => unit !== undefined);
}

async function readPod(process: EtcdProcess, host: HostReader): Promise<Supervision> {
  const answer = await host.ask(sh`watched=$(${printStaticPodPath})
for file in "\${watched:-/etc/kubernetes/manifests}"/*; do
  [ -f "$file" ] && grep -q etcd "$file" || continue
  printf '\036%s\037' "$file"; head -c 262144 "$file"
done`);
  const urls = [...process.args, ...Object.values(process.environment)].flatMap(
    (word) => word.match(/https?:\/\/[^\s,]+/g) ?? [],
  );
  const words = [
    ...urls,
    ...process.args.flatMap((word) => /^(?:--config-file=)?(\/.*\.ya?ml)$/.exec(word)?.[1] ?? []),
  ];
  const [own, ...others] = answer
    .split('\x1e')
    .map((file) => file.split('\x1f'))
    .filter(([, text]) => text && words.length > 0 && words.every((word) => text.includes(word)));
  const [manifest, text = ''] = own ?? [];
  const container = { runtime: 'static-pod', image: /\bimage"?: *["']?([^\s"',]+)/.exec(text)?.[1] } as const;
  if (!manifest || others.length > 0)
    return { supervisors: [], container, obstacle: 'it is in a pod, and no one static manifest describes it' };
  const data = process.locate(process.ownDataDir);
  const fleeting = data === undefined || data.includes('/kubernetes.io~empty-dir/');
  const id = process.cgroup.match(/[\da-f]{64}/g)?.at(-1) ?? '';
  const kubeadm = text.includes('kubeadm.kubernetes.io/') || text.includes(KUBEADM_PKI);
  return {
    supervisors: [{ type: 'static-pod', id, manifest: posix.normalize(manifest), kubeadm }],
    container,
    obstacle: fleeting ? 'its data would go with its pod' : undefined,
  };
}

/** Whether an agent runs or is only installed makes no difference: cron or a master may call it at any time. */
export async function readAgents(host: HostReader): Promise<string[]> {
  const answer = await host.ask(sh`found() {
  command -v "$1" >/dev/null || [ -e "$2" ] || systemctl is-enabled --quiet "$1" || systemctl is-active --quiet "$1"
}
! found salt-minion /etc/salt/minion || echo Salt
! found puppet /opt/puppetlabs/bin/puppet || echo Puppet`);
  return answer.split('\n').filter((agent) => agent === 'Salt' || agent === 'Puppet');
}
