// An API server can be ready and still turn away all that depend on it.
import { tryEndpoint } from '../../../kubeadm/tools.js';
import { ADMIN_CONF, KUBELET_CONF, PKI } from '../../../model/kubernetes/paths.js';
import type { ControlSettings } from '../../../model/kubernetes/settings.js';
import { kubeconfigOf, toYaml } from '../../../render/kubernetes/kubeadm-config.js';
import { lines, type Script, sh } from '../../../util/shell.js';
import { MINUTE, SECOND } from '../../../util/time.js';
import type { Workbench } from './context.js';
import { awaitCalm } from './gate.js';

/** A ready server has its caches filled, so a refusal is soon final. A load balancer takes longer to see it again. */
const PATIENCE = { refusal: 10 * SECOND, endpoint: MINUTE };

/** A token such as the running pods have, or nothing if the API gives none. Secret. */
export async function mintToken(api: Workbench): Promise<string | undefined> {
  const script = sh`kubectl --request-timeout=10s -n kube-system create token default --duration=1h 2>/dev/null || :`;
  return (await api.run('make a token', script)).trim() || undefined;
}

export async function whyNotAtEndpoint(bench: Workbench, endpoint: string): Promise<string | undefined> {
  const answer = (await bench.run('try the endpoint', tryEndpoint(bench.node.dir, endpoint, ADMIN_CONF))).trim();
  return answer === 'ok'
    ? undefined
    : `the endpoint ${endpoint} does not lead to the API from ${bench.node.name}: ${answer}`;
}

export function awaitEndpoint(bench: Workbench, endpoint: string): Promise<void> {
  return awaitCalm(
    () => whyNotAtEndpoint(bench, endpoint),
    'Check kubernetes.endpoint, and what stands behind it.',
    PATIENCE.endpoint,
  );
}

/** Passes once the server has served the host's kubelet, a token from before the change and a new one. */
export async function proveApiServer(
  bench: Workbench,
  { address, port }: ControlSettings,
  earlier: string | undefined,
): Promise<void> {
  const { name, dir } = bench.node;
  const server = `https://${address}:${port}`;
  const whyNot = async (who: string, kubeconfig: string, path: string, setUp?: Script): Promise<string | undefined> => {
    const call = sh`said=$(${`${dir}/kubectl`} --kubeconfig=${kubeconfig} --server=${server} --request-timeout=5s get --raw ${path} 2>&1 >/dev/null) || echo "$said" | tail -n 1 | cut -c 1-400`;
    const refusal = (await bench.run('call the API', lines(setUp, call))).trim();
    return refusal ? `the API server on ${name} does not serve ${who}: ${refusal}` : undefined;
  };
  const withToken = (who: string, token: string): Promise<string | undefined> =>
    whyNot(
      who,
      bench.scratchPath('account'),
      '/api',
      bench.scratch({
        account: toYaml(kubeconfigOf('own', { server, 'certificate-authority': `${PKI}/ca.crt` }, 'own', { token })),
      }),
    );
  await awaitCalm(
    async () => {
      const complaint =
        (await whyNot('its kubelet', KUBELET_CONF, `/api/v1/pods?limit=1&fieldSelector=spec.nodeName%3D${name}`)) ??
        (earlier && (await withToken('the tokens that pods already have', earlier)));
      if (complaint) return complaint;
      const unread = await whyNot('what is stored', ADMIN_CONF, '/api/v1/namespaces/kube-system/configmaps?limit=5');
      if (unread) return unread;
      const token = await mintToken(bench);
      return token
        ? withToken('service accounts', token)
        : `the API server on ${name} issues no service account tokens`;
    },
    'Check its flags for authentication and authorization.',
    PATIENCE.refusal,
  );
}
