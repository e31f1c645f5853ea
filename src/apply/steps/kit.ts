import { posix } from 'node:path';
import { failure, QuorateError } from '../../errors.js';
import { groupOf } from '../../host/accounts.js';
import { writeFile } from '../../host/files.js';
import { relabel } from '../../host/selinux.js';
import { lines, type Script, sh } from '../../host/shell.js';
import type { Kit } from '../../observe/kit.js';
import { kitPath } from '../../observe/record.js';
import { installedKit } from '../../plan/kits.js';
import type { StepOf } from '../../plan/step.js';
import { machineOf } from '../../plan/view.js';
import { runtimeOf } from '../../runtimes/index.js';
import { schedulerOf } from '../../runtimes/schedule.js';
import { MINUTE } from '../../time.js';
import type { Context } from './context.js';
import { awaitListening, awaitServing, type Daemon } from './proxy-gate.js';
import { storeKit } from './records.js';

export async function equip(step: StepOf<'equip'>, context: Context): Promise<void> {
  const { kit, restart } = step;
  const machine = machineOf(context.facts, step);
  const host = context.host(machine);
  const { kit: old, state } = installedKit(machine, kit.id) ?? {};
  if (!kit.daemon || !(restart || old?.trial)) return install(step, old, context);
  const trial = old?.trial ?? { fallback: state === 'running' ? old : undefined };
  try {
    await install({ ...step, kit: { ...kit, trial } }, old, context);
    await awaitListening(kit.daemon, kit.title, host);
    await awaitServing(kit, trial.fallback, host, context);
  } catch (error) {
    const { fallback } = trial;
    if (!fallback?.daemon || !(error instanceof QuorateError)) throw error;
    await install({ ...step, kit: fallback, restart: true }, kit, context);
    await awaitListening(fallback.daemon, kit.title, host);
    throw failure(
      error.code,
      `${error.message}\nIt is back on its last working settings, and the run went no further.`,
      error.hint,
    );
  }
  await host.run(storeKit(machine.layout, kit), { purpose: `record ${kit.title}` });
}

async function install(step: StepOf<'equip'>, old: Kit | undefined, context: Context): Promise<void> {
  const { kit, restart } = step;
  const machine = machineOf(context.facts, step);
  const { link, alternatives, daemon, schedule } = kit;
  const bundles = kit.bundles.map(({ path, trust }) => ({ path, content: context.keyring.bundle(trust), mode: '644' }));
  const script = lines(
    // Before the record changes, since that is the only trace of what the old kit had.
    old && dismantle(old, kit),
    storeKit(machine.layout, kit),
    ...[...bundles, ...kit.files].map(writeFile),
    link && sh`mkdir -p ${posix.dirname(link.path)}; ln -sfn ${link.target} ${link.path}`,
    alternatives && register(alternatives),
    schedule && schedulerOf(schedule).enable(schedule),
    daemon && (restart ? launch(daemon, machine.host.privileged) : runtimeOf(daemon.runtime).enable(daemon.service)),
  );
  await context.host(machine).run(script, { purpose: `set up ${kit.title}`, timeoutMs: 5 * MINUTE });
}

function register({ home, priority }: NonNullable<Kit['alternatives']>): Script {
  return sh`set --
for tool in etcdctl etcdutl; do [ ! -x ${home}/$tool ] || set -- "$@" --slave /usr/bin/$tool $tool ${home}/$tool; done
[ ! -e /usr/bin/etcd ] || [ -L /usr/bin/etcd ] || { echo '/usr/bin/etcd is there already, and is not a link' >&2; exit 1; }
update-alternatives --install /usr/bin/etcd etcd ${home}/etcd ${priority} "$@" >/dev/null`;
}

function launch({ service, runtime: settings }: Daemon, privileged: boolean): Script {
  const runtime = runtimeOf(settings);
  return lines(
    runtime.vet?.(settings),
    sh`mkdir -p ${service.writable}`,
    privileged && sh`chown -hR ${service.user}:${groupOf(service)} ${service.writable}`,
    ...runtime.definition(service, settings).map(writeFile),
    privileged &&
      relabel(
        [service.folder, ...runtime.paths(service), ...service.writable],
        service.image ? undefined : service.program,
      ),
    runtime.enable(service),
    runtime.restart(service),
  );
}

/** Removes what `kit` has and `successor` has not. */
function dismantle(kit: Kit, successor?: Kit): Script {
  const pathsOf = (own?: Kit): string[] =>
    own ? [...own.files, ...own.bundles, ...(own.link ? [own.link] : [])].map(({ path }) => path) : [];
  const stale = pathsOf(kit).filter((path) => !pathsOf(successor).includes(path));
  const { daemon, alternatives, schedule } = kit;
  const placeOf = (own?: Daemon): string => `${own?.runtime.type} ${own?.service.name}`;
  const runtime = daemon && placeOf(daemon) !== placeOf(successor?.daemon) ? runtimeOf(daemon.runtime) : undefined;
  return lines(
    schedule && schedule.name !== successor?.schedule?.name && schedulerOf(schedule).disable(schedule),
    daemon && runtime?.stop(daemon.service),
    daemon && runtime?.remove(daemon.service),
    alternatives &&
      alternatives.home !== successor?.alternatives?.home &&
      sh`update-alternatives --remove etcd ${alternatives.home}/etcd >/dev/null 2>&1 || :`,
    stale.length > 0 && sh`rm -f ${stale}`,
  );
}

export async function unequip(step: StepOf<'unequip'>, context: Context): Promise<void> {
  const machine = machineOf(context.facts, step);
  const kit = installedKit(machine, step.id)?.kit;
  if (!kit) return;
  const parents = kit.link ? [posix.dirname(kit.link.path)] : [];
  const script = lines(
    dismantle(kit),
    sh`rm -rf ${kit.folders} ${kitPath(machine.layout, kit.id)}`,
    parents.length > 0 && sh`rmdir ${parents} 2>/dev/null || :`,
  );
  await context.host(machine).run(script, { purpose: `remove ${kit.title}`, timeoutMs: 5 * MINUTE });
}
