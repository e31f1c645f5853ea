import { ADMIN_CONF } from '../model/kubernetes/paths.js';
import type { ControlSettings } from '../model/kubernetes/settings.js';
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
