import { isIP } from 'node:net';
import type { HostReader } from '../../host/host.js';
import { tryEndpoint } from '../../kubeadm/tools.js';
import type { Depth, KubeNode } from '../../model/kubernetes/facts.js';
import { ADMIN_CONF, KUBELET_CONF } from '../../model/kubernetes/paths.js';
import { hostOf } from '../../model/kubernetes/settings.js';
import type { KubernetesSpec } from '../../spec/kubernetes/types.js';
import { sh } from '../../util/shell.js';

/** A command that plans tries the file's endpoint where it is new. Any other tries the one that is in use. */
export async function readEndpointFault(
  reader: HostReader,
  spec: KubernetesSpec,
  { record, declared, dir }: Pick<KubeNode, 'record' | 'declared' | 'dir'>,
  depth: Depth,
): Promise<string | undefined> {
  const used = record?.joined ? record.node?.endpoint : undefined;
  const endpoint = depth === 'nodes' ? used : spec.endpoint === used || spec.virtual ? undefined : spec.endpoint;
  if (!declared || !endpoint) return undefined;
  if (!used) {
    const name = hostOf(endpoint);
    return isIP(name) || (await reader.ask(sh`getent ahosts ${name}`)) ? undefined : `${name} does not resolve`;
  }
  const answer = (await reader.ask(tryEndpoint(dir, endpoint, record?.control ? ADMIN_CONF : KUBELET_CONF))).trim();
  return answer === 'ok' ? undefined : answer || 'no answer';
}

/** A machine that drops the connection has still answered ARP. */
export async function isAddressTaken(reader: HostReader, address: string, port: number): Promise<boolean> {
  const answer =
    await reader.ask(sh`timeout 2 bash -c 'exec <"/dev/tcp/$0/$1"' ${address} ${port} 2>&1 && echo connected
ip neighbour show ${address}`);
  return /connected|refused|REACHABLE/.test(answer);
}
