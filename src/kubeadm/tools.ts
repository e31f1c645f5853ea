import { Readable } from 'node:stream';
import type { Input } from '../host/input.js';
import { ADMIN_CONF } from '../model/kubernetes/paths.js';
import type { ControlSettings } from '../model/kubernetes/settings.js';
import type { Component } from '../spec/kubernetes/types.js';
import { lines, type Script, sh } from '../util/shell.js';

/** The ConfigMap in kube-system that holds what is `Published`, and the annotations on nodes. */
export const CONFIG_MAP = 'quorate';
export const OWN_MARKS = 'quorate/marks';
export const DRAINED = 'quorate/drained';

/** It asks the host's own API server, whatever the endpoint leads to, and leaves no cache behind. */
export function defineKubectl(dir: string, { address, port }: Pick<ControlSettings, 'address' | 'port'>): Script {
  const server = `--server=https://${address}:${port}`;
  return sh`kubectl() { ${`${dir}/kubectl`} --kubeconfig=${ADMIN_CONF} ${server} --cache-dir=/dev/null "$@"; }`;
}

const HEALTH_PORTS = { controllerManager: '10257', scheduler: '10259' };

/** Prints `ok` if that part of the host's control plane is healthy. It needs the `kubectl` function. */
export function askHealth(component: Component, { cluster }: ControlSettings): Script {
  if (component === 'apiServer') return sh`kubectl --request-timeout=5s get --raw /readyz`;
  const { 'bind-address': bound = '0.0.0.0', 'secure-port': port = HEALTH_PORTS[component] } = cluster.args[component];
  const server = `https://${['0.0.0.0', '::'].includes(bound) ? '127.0.0.1' : bound}:${port}`;
  return sh`kubectl --request-timeout=5s --server ${server} --insecure-skip-tls-verify get --raw /healthz`;
}

/** Prints `ok` if a server of this cluster's answers at the endpoint, and otherwise why none does. */
export function tryEndpoint(dir: string, endpoint: string, kubeconfig: string): Script {
  // Every API server's certificate has this name, whatever the endpoint is called.
  return sh`said=$(${`${dir}/kubectl`} --kubeconfig=${kubeconfig} ${`--server=https://${endpoint}`} --tls-server-name=kubernetes --request-timeout=4s get --raw /version 2>&1 >/dev/null) && echo ok || echo "$said" | tail -n 1 | cut -c 1-300`;
}

export const APPLY = ['apply', '--server-side', '--force-conflicts', '--field-manager=quorate', '--filename=-'];

/** For kubectl's standard input. Unlike a List, a stream lets it go on past an object of an unknown kind. */
export function inputOf(objects: object[]): Input {
  const bytes = Buffer.from(objects.map((object) => JSON.stringify(object)).join('\n'));
  return { size: bytes.length, stream: Readable.from([bytes]) };
}

/**
 * Its output is held back, so that it runs to its end even if the connection does not. Of a failure the telling lines
 * are shown, without tokens.
 */
export function defineKubeadm(dir: string): Script {
  return lines(
    sh`PATH=${dir}:$PATH; unset KUBECONFIG`,
    sh`kubeadm() {
  said=$(command kubeadm "$@" </dev/null 2>&1) && return
  said=$(printf '%s\n' "$said" | sed -E 's/[a-z0-9]{6}\.[a-z0-9]{16}/(token)/g' | cut -c 1-600)
  { printf '%s\n' "$said" | grep -E '^error|\[ERROR |^\[upgrade.*FATAL|^[[:space:]]+- ' ||
    printf '%s\n' "$said" | grep -vE '^(To see the stack|[IW][0-9]{4} |$)'; } | tail -n 8 >&2
  return 1
}`,
  );
}
