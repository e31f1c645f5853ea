import { ADMIN_CONF } from '../../../model/kubernetes/paths.js';
import { controlVersions, joinedNodes, objectOf } from '../../../model/kubernetes/queries.js';
import type { ClusterSettings, ProxySettings } from '../../../model/kubernetes/settings.js';
import { initConfiguration } from '../../../render/kubernetes/kubeadm-config.js';
import type { StepOf } from '../../../steps/step.js';
import { same } from '../../../util/data.js';
import { failure } from '../../../util/errors.js';
import { lines, type Script, sh } from '../../../util/shell.js';
import { MINUTE, SECOND } from '../../../util/time.js';
import type { Context } from '../context.js';
import { apiOf, kubeOf, LONG, publishing, registrationOf, type Workbench } from './context.js';
import { awaitCalm } from './gate.js';
import { orBack } from './rollback.js';

/** kube-proxy has no probe: one that has lived this long has accepted its settings. */
const SETTLING = 3 * SECOND;

/** Runs phases of `kubeadm init` that change only the cluster's objects. */
function phases(
  context: Context,
  api: Workbench,
  names: string[],
  given: { cluster?: ClusterSettings; proxy?: ProxySettings },
): Script {
  const own = api.node.record?.control;
  if (!own) throw new Error(`${api.node.name} is no control plane`);
  const control = {
    ...own,
    cluster: given.cluster ?? own.cluster,
    version: controlVersions(kubeOf(context))[0] ?? own.version,
  };
  const options = sh`--config ${api.scratchPath('init')} --kubeconfig ${ADMIN_CONF}`;
  return lines(
    api.scratch({ init: initConfiguration(control, registrationOf(context, api.node), { proxy: given.proxy }) }),
    ...names.map((name) => sh`kubeadm init phase ${name.split(' ')} ${options}`),
  );
}

export async function publishSettings({ cluster }: StepOf<'publish-settings'>, context: Context): Promise<void> {
  const api = apiOf(context);
  const known = kubeOf(context).api?.published.cluster;
  const before = known?.unfinished ? undefined : known;
  const names = [
    'upload-config kubeadm',
    // This one writes cluster-info, which tells joiners the endpoint.
    ...(before?.endpoint === cluster.endpoint ? [] : ['bootstrap-token']),
    ...(same([before?.registry, before?.dns], [cluster.registry, cluster.dns]) ? [] : ['addon coredns']),
  ];
  await api.run(
    "record the cluster's settings",
    lines(
      known && publishing({ cluster: { ...known, unfinished: true } }),
      phases(context, api, names, { cluster }),
      publishing({ cluster, ...(cluster.encryption !== 'written' && { secrets: '' }) }),
    ),
    LONG,
  );
}

/** The API server writes an unchanged object again if it was stored another way. One that changed meanwhile has been. */
export async function encryptSecrets(_: unknown, context: Context): Promise<void> {
  const script = sh`spaces=$(kubectl get secrets --all-namespaces --no-headers)
for space in $(echo "$spaces" | cut -d ' ' -f 1 | sort -u); do
  secrets=$(kubectl -n "$space" get secrets -o json)
  said=$(printf %s "$secrets" | kubectl replace --validate=false --filename=- 2>&1 >/dev/null) || {
    ! echo "$said" | grep -vE '[(](Conflict|NotFound)[)]|^Warning|no objects passed' | cut -c 1-300 | grep . >&2 || exit 1
  }
done`;
  await apiOf(context).run('write the Secrets again', lines(script, publishing({ secrets: 'rewritten' })), LONG);
}

export async function recordEncryption(_: unknown, context: Context): Promise<void> {
  await apiOf(context).run('record the encryption', publishing({ secrets: 'encrypted' }));
}

export async function configureProxy({ proxy }: StepOf<'configure-kube-proxy'>, context: Context): Promise<void> {
  const api = apiOf(context);
  const kube = kubeOf(context);
  const known = kube.api?.published.proxy;
  const touched: string[] = [];

  async function takeTo(settings: ProxySettings, names: string[]): Promise<void> {
    const script = lines(
      known && publishing({ proxy: { ...known, unfinished: true } }),
      phases(context, api, ['addon kube-proxy'], { proxy: settings }),
    );
    await api.run('configure kube-proxy', script, LONG);
    for (const name of names) {
      touched.push(name);
      await replaceProxy(api, name);
    }
    await api.run("record kube-proxy's settings", publishing({ proxy: settings }));
  }

  const good = known && { ...proxy, config: known.config };
  // On a node that does not answer, no pod is ever seen to end.
  const live = joinedNodes(kube)
    .map(({ name }) => name)
    .filter((name) => objectOf(kube, name)?.answers);
  await orBack(() => takeTo(proxy, live), good && !same(good, proxy) ? () => takeTo(good, [...touched]) : undefined);
}

async function replaceProxy(api: Workbench, node: string): Promise<void> {
  const pods = sh`pods -n kube-system -l k8s-app=kube-proxy --field-selector spec.nodeName=${node}`;
  await api.run(`restart kube-proxy on ${node}`, sh`kubectl delete ${pods} --timeout=2m`, 3 * MINUTE);
  const template =
    '{range .items[*]}{.metadata.name} {.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].ready}{end}';
  let upSince: number | undefined;
  await awaitCalm(async () => {
    const [pod = '', restarts, ready] = (
      await api.run('look at kube-proxy', sh`kubectl get ${pods} -o jsonpath=${template} || :`)
    ).split(' ');
    if (Number(restarts) > 0) {
      const log = sh`kubectl -n kube-system logs ${pod} 2>&1 | grep -vE '^[IW][0-9]{4} ' | tail -n 2 | cut -c 1-400`;
      throw failure(
        'unhealthy',
        `kube-proxy on ${node} keeps ending:\n${(await api.run('read its log', log)).trim()}`,
        'Correct the cause, and apply again.',
      );
    }
    upSince = ready === 'true' ? (upSince ?? performance.now()) : undefined;
    return upSince !== undefined && performance.now() - upSince > SETTLING
      ? undefined
      : `kube-proxy on ${node} is not running`;
  }, 'See its pod in kube-system.');
}
