import { posix } from 'node:path';
import { groupOf } from '../../host/accounts.js';
import { writeFile } from '../../host/files.js';
import { relabel } from '../../host/selinux.js';
import type { HostComponent } from '../../model/component.js';
import { installedComponent } from '../../model/component-queries.js';
import { machineOf } from '../../model/queries.js';
import { componentPath } from '../../model/record.js';
import { runtimeOf } from '../../runtimes/index.js';
import { schedulerOf } from '../../runtimes/schedule.js';
import type { StepOf } from '../../steps/step.js';
import { failure, QuorateError } from '../../util/errors.js';
import { lines, type Script, sh } from '../../util/shell.js';
import { MINUTE } from '../../util/time.js';
import type { Context } from './context.js';
import { awaitListening, awaitServing, type Daemon } from './proxy-gate.js';
import { storeComponent } from './records.js';

export async function ensureComponent(step: StepOf<'equip'>, context: Context): Promise<void> {
  const { component, restart } = step;
  const machine = machineOf(context.facts, step);
  const host = context.host(machine);
  const { component: old, state } = installedComponent(machine, component.id) ?? {};
  if (!component.daemon || !(restart || old?.trial)) return install(step, old, context);
  const trial = old?.trial ?? { fallback: state === 'running' ? old : undefined };
  try {
    await install({ ...step, component: { ...component, trial } }, old, context);
    await awaitListening(component.daemon, component.title, host);
    await awaitServing(component, trial.fallback, host, context);
  } catch (error) {
    const { fallback } = trial;
    if (!fallback?.daemon || !(error instanceof QuorateError)) throw error;
    await install({ ...step, component: fallback, restart: true }, component, context);
    await awaitListening(fallback.daemon, component.title, host);
    throw failure(
      error.code,
      `${error.message}\nIt is back on its last working settings, and the run went no further.`,
      error.hint,
    );
  }
  await host.run(storeComponent(machine.layout, component), { purpose: `record ${component.title}` });
}

async function install(step: StepOf<'equip'>, old: HostComponent | undefined, context: Context): Promise<void> {
  const { component, restart } = step;
  const machine = machineOf(context.facts, step);
  const { link, alternatives, daemon, schedule } = component;
  const bundles = component.bundles.map(({ path, trust }) => ({
    path,
    content: context.keyring.bundle(trust),
    mode: '644',
  }));
  const script = lines(
    // Before the record changes, since that is the only trace of what the old component had.
    old && dismantle(old, component),
    storeComponent(machine.layout, component),
    ...[...bundles, ...component.files].map(writeFile),
    link && sh`mkdir -p ${posix.dirname(link.path)}; ln -sfn ${link.target} ${link.path}`,
    alternatives && register(alternatives),
    schedule && schedulerOf(schedule).enable(schedule),
    daemon && (restart ? launch(daemon, machine.host.privileged) : runtimeOf(daemon.runtime).enable(daemon.service)),
  );
  await context.host(machine).run(script, { purpose: `set up ${component.title}`, timeoutMs: 5 * MINUTE });
}

function register({ home, priority }: NonNullable<HostComponent['alternatives']>): Script {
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

/** Removes what `component` has and `successor` has not. */
function dismantle(component: HostComponent, successor?: HostComponent): Script {
  const pathsOf = (own?: HostComponent): string[] =>
    own ? [...own.files, ...own.bundles, ...(own.link ? [own.link] : [])].map(({ path }) => path) : [];
  const stale = pathsOf(component).filter((path) => !pathsOf(successor).includes(path));
  const { daemon, alternatives, schedule } = component;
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

export async function removeComponent(step: StepOf<'unequip'>, context: Context): Promise<void> {
  const machine = machineOf(context.facts, step);
  const component = installedComponent(machine, step.id)?.component;
  if (!component) return;
  const parents = component.link ? [posix.dirname(component.link.path)] : [];
  const script = lines(
    dismantle(component),
    sh`rm -rf ${component.folders} ${componentPath(machine.layout, component.id)}`,
    parents.length > 0 && sh`rmdir ${parents} 2>/dev/null || :`,
  );
  await context.host(machine).run(script, { purpose: `remove ${component.title}`, timeoutMs: 5 * MINUTE });
}
