import { userInfo } from 'node:os';
import { OPERATOR_LIFETIME } from '../catalog/certificate-policy.js';
import { endpointInUse } from '../model/kubernetes/queries.js';
import { issueLeaf } from '../pki/issue.js';
import { checkNoNamesake } from '../plan/checks/namesakes.js';
import { kubeconfigOf } from '../render/kubernetes/kubeadm-config.js';
import type { Spec } from '../spec/types.js';
import { failure, invalid } from '../util/errors.js';
import { absenceError } from './absence.js';
import type { Warn } from './options.js';
import { RealWorld } from './real-world.js';

/** kubeadm binds it to cluster-admin. Unlike system:masters, it is subject to RBAC. */
const ADMINISTRATORS = 'kubeadm:cluster-admins';

export interface KubeconfigOptions {
  user?: string;
  groups?: string[];
  /** In milliseconds. */
  lifetime?: number;
  warn: Warn;
}

/** With a new certificate: an administrator's, unless a user or a group is named. `file` is for the error. */
export async function issueKubeconfig(
  spec: Spec,
  file: string,
  { user, groups = [], lifetime = OPERATOR_LIFETIME, warn }: KubeconfigOptions,
): Promise<object> {
  if (!spec.kubernetes)
    throw invalid('no-kubernetes', `${file} has no kubernetes section`, 'For etcd, see `quorate env`.');
  const odd = [user ?? [], groups].flat().find((name) => !/^[^\p{Cc}\s](?:[^\p{Cc}]{0,62}[^\p{Cc}\s])?$/u.test(name));
  if (odd !== undefined)
    throw invalid(
      'usage',
      `${JSON.stringify(odd)} cannot be a user or a group`,
      'Use 1 to 64 characters, without spaces at the ends.',
    );
  const { endpoint, ca } = await RealWorld.use(spec, async (world) => {
    const facts = await world.observeAll();
    checkNoNamesake(spec, facts);
    const { kubernetes: kube } = facts;
    const used = kube && endpointInUse(kube);
    if (used && kube.keys) return { endpoint: used, ca: (await world.kubernetesKeyring.get(kube.keys.id)).ca };
    const absent = kube?.absent.find(({ declared }) => declared?.role === 'control-plane');
    throw absent
      ? absenceError(absent)
      : failure('not-found', 'no control plane has joined', 'Run `quorate apply` first.');
  });
  const commonName = user ?? `quorate:${loginName()}`;
  const organizations = user === undefined && groups.length === 0 ? [ADMINISTRATORS] : groups;
  const { cert, key } = await issueLeaf(ca, { commonName, organizations, names: [], lifetime });
  if (groups.includes('system:masters'))
    warn(['The group system:masters is above RBAC, and nothing takes its rights back before the certificate expires.']);
  const cluster = { server: `https://${endpoint}`, 'certificate-authority-data': btoa(ca.cert) };
  // The user is named after the cluster too, so that several such files can be merged.
  const name = `${user ?? (groups.length === 0 ? 'kubernetes-admin' : commonName)}@${spec.name}`;
  return kubeconfigOf(spec.name, cluster, name, {
    'client-certificate-data': btoa(cert),
    'client-key-data': btoa(key),
  });
}

/** In a container, the user may have no entry in /etc/passwd. */
function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    return 'operator';
  }
}
