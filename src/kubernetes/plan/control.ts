import { same } from '../../data.js';
import { urlOf } from '../../etcd/settings.js';
import type { Facts } from '../../observe/facts.js';
import { RENEWAL_WINDOW } from '../../pki/policy.js';
import { clientSigner } from '../../plan/authority.js';
import { isFit } from '../../plan/certificates.js';
import { type Change, changeOf, type Planner, type Step } from '../../plan/step.js';
import { CLUSTER, nodeById } from '../../plan/view.js';
import { ADMIN_CONF, ETCD_CLIENT } from '../paths.js';
import type { ControlSettings } from '../settings.js';
import {
  absentControlPlanes,
  type ControlNode,
  controlNodes,
  isHalfUpgraded,
  isPublished,
  onSite,
  type Scene,
  sceneOf,
  type WantedNode,
} from './view.js';
import { clusterSettingsOf, controlSettingsOf, endpointOf, etcdLinkOf, proxySettingsOf } from './wanted.js';

/** An API server reads its certificate for etcd at each connection, so a new one needs no restart. */
export function certifyForEtcd(scene: Scene, node: WantedNode, stale: string[] = []): Step[] {
  const issuer = clientSigner(scene.facts);
  const leaf = node.control?.issued;
  if (etcdLinkOf(scene).tls?.pair.cert !== ETCD_CLIENT || issuer === undefined) return [];
  if (leaf && isFit(scene.facts, leaf, issuer, []) && !stale.includes(leaf.id)) return [];
  return [{ ...onSite(node), action: 'etcd-certificate', issuer }];
}

/**
 * Takes each control plane to the file's settings and to etcd as it is now, one at a time. One that does not serve goes
 * first. `stale` lists certificates to replace although they would still do.
 */
export function* rollControlPlanes(scene: Scene, stale: string[] = []): Iterable<Change> {
  const endpoint = endpointOf(scene);
  const nodes = controlNodes(scene.kube);
  yield* changeOf(nodes.flatMap((node) => certifyForEtcd(scene, node, stale)));
  for (const node of nodes.toSorted((a, b) => Number(a.control?.serving) - Number(b.control?.serving))) {
    // One that an upgrade has left down goes back to its old version first: kubeadm upgrades through the API.
    if (!endpoint || (isHalfUpgraded(node) && node.control?.serving)) continue;
    const control = controlSettingsOf(scene, node, endpoint);
    const renew = needsCertificates(scene.facts, node, control) || stale.includes(node.control?.certificate?.id ?? '');
    if (renew || !node.control?.intact || !same(node.record.control, control))
      yield { stages: [[{ ...onSite(node), action: 'configure-control-plane', control, renew }]] };
  }
}

/** Its kubeconfigs hold certificates, and say where the API is. */
function needsCertificates({ now }: Facts, { record, control }: ControlNode, wanted: ControlSettings): boolean {
  const placeOf = ({ cluster, address, port }: ControlSettings): unknown => [cluster.endpoint, address, port];
  return (
    (control?.certificate?.notAfter ?? now) - now < RENEWAL_WINDOW || !same(placeOf(record.control), placeOf(wanted))
  );
}

export function reviveControlPlanes({ kube }: Scene): Change[] {
  const down = controlNodes(kube).filter((node) => !node.control?.serving);
  const [mute] = kube.api || down.length > 0 ? [] : controlNodes(kube);
  const blockedBy = mute && `it is ready, but does not list the nodes for ${ADMIN_CONF}`;
  return changeOf(
    (mute ? [mute] : down).map((node) => ({ ...onSite(node), action: 'revive-control-plane' })),
    blockedBy,
  );
}

/** Only what the control planes have been seen to work with is handed to later joins and upgrades. */
export function publishSettings(scene: Scene): Change[] {
  const [endpoint, { api }] = [endpointOf(scene), scene.kube];
  if (!endpoint || !api) return [];
  const cluster = clusterSettingsOf(scene, endpoint);
  const proven = controlNodes(scene.kube).some(
    ({ record, control }) => control?.serving && same(record.control.cluster, cluster),
  );
  // Only control planes that are leaving are there to ask, and their successors join with these settings.
  const handover = controlNodes(scene.kube).length === 0 && api.published.cluster?.endpoint === endpoint;
  const due = !same(api.published.cluster, cluster) && (proven || handover);
  return changeOf(due ? [{ host: CLUSTER, action: 'publish-settings', cluster }] : []);
}

export function rollProxies(scene: Scene): Change[] {
  const [endpoint, { api }] = [endpointOf(scene), scene.kube];
  const proxy = endpoint && isPublished(scene.kube, endpoint) && proxySettingsOf(scene, endpoint);
  return changeOf(
    api && proxy && !same(api.published.proxy, proxy) ? [{ host: CLUSTER, action: 'configure-kube-proxy', proxy }] : [],
  );
}

/** Holds back the changes to etcd that could cut off an API server which has not followed the earlier ones. */
export function mindingApiServers(planner: Planner): Planner {
  return function* (spec, facts) {
    const scene = sceneOf(spec, facts);
    for (const change of planner(spec, facts))
      yield scene ? { ...change, blockedBy: change.blockedBy ?? whyApiIsBehind(scene, change.stages.flat()) } : change;
  };
}

function whyApiIsBehind(scene: Scene, steps: Step[]): string | undefined {
  const movesDoor = steps.some((step) => {
    const before = step.action === 'restart' && nodeById(scene.facts, step.node).settings?.client;
    return before && !same([urlOf(before), before.tls], [urlOf(step.settings.client), step.settings.client.tls]);
  });
  if (!movesDoor && !steps.some(({ action }) => action === 'remove-member')) return undefined;
  const [away] = absentControlPlanes(scene.kube);
  if (away && movesDoor) return `the API server on ${away.name} cannot be reached, and could not follow`;
  const link = etcdLinkOf(scene);
  const behind = controlNodes(scene.kube).find(({ record }) => !same(record.control.cluster.etcd, link));
  return behind && `the API server on ${behind.name} has to follow etcd first`;
}
