import { parse } from 'yaml';
import { ADMIN_CONF } from '../model/kubernetes/paths.js';
import { controlNodes } from '../model/kubernetes/queries.js';
import type { Spec } from '../spec/types.js';
import { failure, invalid } from '../util/errors.js';
import { sh } from '../util/shell.js';
import { absenceError } from './absence.js';
import { RealWorld } from './real-world.js';

/** `file` is the cluster file's name, for the error. */
export async function readKubeconfig(spec: Spec, file: string): Promise<object> {
  if (!spec.kubernetes)
    throw invalid('no-kubernetes', `${file} has no kubernetes section`, 'For etcd, see `quorate env`.');
  const text = await RealWorld.use(spec, async (world) => {
    const { kubernetes } = await world.includeKubernetes(await world.observe());
    const nodes = kubernetes ? controlNodes(kubernetes) : [];
    const node = nodes.find(({ control }) => control?.serving) ?? nodes[0];
    if (node) return world.hosts.get(node.site.host).run(sh`cat ${ADMIN_CONF}`, { purpose: 'read the kubeconfig' });
    const absent = kubernetes?.absent.find(({ declared }) => declared?.role === 'control-plane');
    throw absent
      ? absenceError(absent)
      : failure('not-found', 'no control plane has joined', 'Run `quorate apply` first.');
  });
  return withoutCommands(text);
}

interface Kubeconfig {
  clusters?: { name?: string; cluster?: Record<string, unknown> }[];
  users?: { name?: string; user?: Record<string, unknown> }[];
}

/** A kubeconfig can name programs to run, and a host must not get to say what runs on the operator's machine. */
function withoutCommands(text: string): object {
  const {
    clusters: [{ name: cluster, cluster: place } = {}] = [],
    users: [{ name: user, user: login } = {}] = [],
  }: Kubeconfig = parse(text) ?? {};
  const only = (from: Record<string, unknown> | undefined, keys: string[]): object =>
    Object.fromEntries(keys.map((key) => [key, from?.[key]]));
  // Both are named after the cluster, so that several such files can be merged.
  const admin = `${user}@${cluster}`;
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: cluster, cluster: only(place, ['server', 'certificate-authority-data']) }],
    users: [{ name: admin, user: only(login, ['client-certificate-data', 'client-key-data']) }],
    contexts: [{ name: admin, context: { cluster, user: admin } }],
    'current-context': admin,
  };
}
