import type { KubeStep } from '../../../steps/step.js';
import type { Performers } from '../context.js';
import { configureProxy, publishSettings } from './cluster.js';
import { configureControlPlane, reviveControlPlane, upgradeControlPlane } from './control.js';
import { awaitNodes } from './gate.js';
import { initNode, joinNode } from './join.js';
import { issueEtcdCertificate, storeKeys } from './keys.js';
import { applyManifests, releaseNetwork } from './manifests.js';
import { configureNode, routePods } from './node.js';
import { deleteNode, drainNode, labelNode, uncordonNode } from './objects.js';
import { resetNode } from './reset.js';

export const KUBERNETES_PERFORMERS: Performers<KubeStep['action']> = {
  'store-kubernetes-ca': storeKeys,
  'configure-node': configureNode,
  'etcd-certificate': issueEtcdCertificate,
  'init-node': initNode,
  'join-node': joinNode,
  'configure-control-plane': configureControlPlane,
  'upgrade-control-plane': upgradeControlPlane,
  'revive-control-plane': reviveControlPlane,
  'route-pods': routePods,
  'reset-node': resetNode,
  'drain-node': drainNode,
  'uncordon-node': uncordonNode,
  'delete-node': deleteNode,
  'label-node': labelNode,
  'publish-settings': publishSettings,
  'configure-kube-proxy': configureProxy,
  'apply-manifests': applyManifests,
  'release-network': releaseNetwork,
  'wait-nodes': awaitNodes,
};
