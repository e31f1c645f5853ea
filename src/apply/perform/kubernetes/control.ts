import { installPackages } from '../../../kubeadm/packages.js';
import { ETCD_FOLDER, etcdTrustPath, HOME, manifestOf, PKI } from '../../../model/kubernetes/paths.js';
import { objectOf } from '../../../model/kubernetes/queries.js';
import type { ControlSettings } from '../../../model/kubernetes/settings.js';
import { initConfiguration } from '../../../render/kubernetes/kubeadm-config.js';
import { COMPONENTS } from '../../../spec/kubernetes/types.js';
import type { StepOf } from '../../../steps/step.js';
import { same } from '../../../util/data.js';
import { lines, type Script, sh } from '../../../util/shell.js';
import type { Context } from '../context.js';
import { benchAt, kubeOf, LONG, registrationOf, specOf } from './context.js';
import { awaitPod, printPids, readPod } from './gate.js';
import { placeKeys } from './keys.js';
import { orBack } from './rollback.js';

const LEAVES = ['apiserver', 'apiserver-kubelet-client', 'front-proxy-client'];
const KUBECONFIGS = ['admin', 'super-admin', 'controller-manager', 'scheduler'];

export async function configureControlPlane(step: StepOf<'configure-control-plane'>, context: Context): Promise<void> {
  const { record, name, control: seen } = benchAt(context, step).node;
  const before = record?.control;

  async function takeTo(control: ControlSettings, from: ControlSettings | undefined): Promise<void> {
    const bench = benchAt(context, step, control);
    const config = sh`--config ${bench.scratchPath('init')}`;
    const pods = await Promise.all(COMPONENTS.map((component) => readPod(bench, component, control)));
    const script = lines(
      bench.scratch({ init: initConfiguration(control, registrationOf(context, bench.node)) }),
      control.cluster.registry !== from?.cluster.registry && sh`kubeadm config images pull ${config}`,
      // Without a checksum it counts as changed, so a run that dies half way is finished by the next.
      bench.recording({ controlSum: undefined, upgrading: undefined }),
      await placeKeys(context, control.cluster.etcd),
      step.renew
        ? reissue(LEAVES, KUBECONFIGS, config)
        : !same(control.cluster.sans, from?.cluster.sans) && reissue(['apiserver'], [], config),
      ...COMPONENTS.map((component, i) => sh`sum${i}=$(cksum <${manifestOf(component)} 2>/dev/null || :)`),
      sh`kubeadm init phase control-plane all ${config}`,
      ...COMPONENTS.map((component, i) =>
        lines(
          sh`if [ "$sum${i}" != "$(cksum <${manifestOf(component)})" ]; then echo ${component}`,
          // The kubelet starts it again.
          step.renew && sh`else echo ${component}; kill $(${printPids(component)}) 2>/dev/null || :`,
          sh`fi`,
        ),
      ),
    );
    const restarted = (await bench.run(`set up the control plane of ${name}`, script, LONG)).split('\n');
    for (const [i, component] of COMPONENTS.entries()) {
      const { pids = [], logs = [], healthy = false } = pods[i] ?? {};
      const replaced = restarted.includes(component);
      if (replaced || !healthy)
        await awaitPod(bench, component, control, { pids: replaced ? pids : [], logs, healthy });
    }
    const trusted = etcdTrustPath(control.cluster.etcd.tls?.trust ?? []);
    const sweep = sh`for file in ${ETCD_FOLDER}/etcd-ca-*.crt; do [ "$file" = ${trusted} ] || rm -f "$file"; done`;
    await bench.recordWorking(`record the settings of ${name}`, { control, upgrading: undefined }, sweep);
  }

  // Whatever else it goes back to, it has to reach etcd as etcd is now.
  const good =
    before && (seen?.serving ? before : { ...before, cluster: { ...before.cluster, etcd: step.control.cluster.etcd } });
  const reversible = good && !same(good, step.control);
  await orBack(
    () => takeTo(step.control, before),
    reversible
      ? () => takeTo(good, { ...step.control, cluster: { ...step.control.cluster, registry: good.cluster.registry } })
      : undefined,
  );
}

/** kubeadm makes what is missing. The API server picks its own certificate up without a restart. */
function reissue(leaves: string[], kubeconfigs: string[], config: Script): Script {
  return lines(
    ...leaves.map(
      (leaf) => sh`rm -f ${PKI}/${leaf}.crt ${PKI}/${leaf}.key; kubeadm init phase certs ${leaf} ${config}`,
    ),
    ...kubeconfigs.map((user) => {
      const renew = sh`rm -f ${HOME}/${user}.conf; kubeadm init phase kubeconfig ${user} ${config}`;
      // Only the first control plane has this one, unless its owner has moved it somewhere safer.
      return user === 'super-admin' ? sh`if [ -e ${HOME}/${user}.conf ]; then ${renew}; fi` : renew;
    }),
  );
}

/** Restarting the kubelet ends its wait of up to five minutes before it tries a crashed container again. */
export async function reviveControlPlane(step: StepOf<'revive-control-plane'>, context: Context): Promise<void> {
  const bench = benchAt(context, step);
  const control = bench.node.record?.control;
  if (!control) return;
  const pod = await readPod(bench, 'apiServer', control);
  if (pod.pids.length === 0) await bench.run('restart the kubelet', sh`systemctl restart kubelet`);
  await awaitPod(bench, 'apiServer', control, { ...pod, pids: [] });
}

/** kubeadm replaces the static pods one by one, and puts the old ones back if one does not come up. */
export async function upgradeControlPlane(step: StepOf<'upgrade-control-plane'>, context: Context): Promise<void> {
  const { version, first } = step;
  const bench = benchAt(context, step);
  const { record, declared, name, control: seen } = bench.node;
  if (!record?.control || !declared) return;
  const control = { ...record.control, version };
  // The plan has made sure of the API servers. These two also want a network, and room for a pod.
  const unready = kubeOf(context).nodes.some((node) => node.control && !objectOf(kubeOf(context), node.name)?.ready);
  const ignore = [
    'CreateJob',
    ...(unready ? ['ControlPlaneNodesReady'] : []),
    ...specOf(context).ignorePreflightErrors,
  ];
  const script = lines(
    declared.source.type === 'package' && installPackages(declared.source, { kubeadm: version }),
    bench.scratch({ init: initConfiguration(control, registrationOf(context, bench.node)) }),
    seen?.intact && sh`kubeadm config images pull --config ${bench.scratchPath('init')}`,
    bench.recording({ upgrading: version }),
    sh`kubeadm upgrade ${first ? ['apply', '--yes', `v${version}`] : ['node']} --ignore-preflight-errors ${ignore.join()}`,
  );
  await bench.run(`upgrade the control plane of ${name}`, script, LONG);
  await awaitPod(bench, 'apiServer', control, {
    pids: [],
    logs: (await readPod(bench, 'apiServer', control)).logs,
    healthy: false,
  });
  await bench.recordWorking(`record the version of ${name}`, { control, upgrading: undefined });
}
