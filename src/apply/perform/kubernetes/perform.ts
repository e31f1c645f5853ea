import type { KubeStep } from '../../../steps/step.js';
import type { Performers } from '../context.js';
import { configureProxy, encryptSecrets, publishSettings, recordEncryption } from './cluster.js';
import { configureControlPlane, keepEndpoint, reviveControlPlane, upgradeControlPlane } from './control.js';
import { drainNode, uncordonNode } from './drain.js';
import { awaitNodes } from './gate.js';
import { initNode, joinNode } from './join.js';
import { issueEtcdCertificate, storeKeys } from './keys.js';
import { applyNetwork, applyObject, deleteObject, recordObjects, releaseNetwork } from './manifests.js';
import { configureNode, restartNode, routePods } from './node.js';
import { deleteNode, labelNode, strandVolumes } from './objects.js';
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
  'keep-endpoint': keepEndpoint,
  'restart-node': restartNode,
  'route-pods': routePods,
  'reset-node': resetNode,
  'drain-node': drainNode,
  'strand-volumes': strandVolumes,
  'uncordon-node': uncordonNode,
  'delete-node': deleteNode,
  'label-node': labelNode,
  'publish-settings': publishSettings,
  'configure-kube-proxy': configureProxy,
  'encrypt-secrets': encryptSecrets,
  'record-encryption': recordEncryption,
  'apply-object': applyObject,
  'delete-object': deleteObject,
  'record-objects': recordObjects,
  'apply-network': applyNetwork,
  'release-network': releaseNetwork,
  'wait-nodes': awaitNodes,
};
