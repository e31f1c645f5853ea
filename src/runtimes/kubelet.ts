import type { HostReader } from '../host/host.js';
import { type Script, sh } from '../util/shell.js';
import type { ImageStore } from './runtime.js';

/** Defines `find_kubelet`, which sets `$kubelet` to its folder in /proc. */
export const DEFINE_FIND_KUBELET: Script = sh`find_kubelet() {
  kubelet=$(grep -slx kubelet /proc/[0-9]*/comm | head -n 1); kubelet=\${kubelet%/comm}
  [ -n "$kubelet" ]
}`;

/** Defines `setting FLAG KEY`, which prints what the running kubelet is told, and `containerd`, which is its `ctr`. */
const DEFINE_SETTINGS: Script = sh`${DEFINE_FIND_KUBELET}
flag() { tr '\0' '\n' <"$kubelet/cmdline" | sed -n "s/^--$1=//p; /^--$1\$/{n;p;}" | tail -n 1; }
setting() {
  find_kubelet || return 0
  { dropins=$(flag config-dir)
    grep -shv '^[[:space:]]*#' "$(flag config)" "\${dropins:-/dev/null}"/*.conf | tr -d "\"'\r" |
      sed -n "s/.*$2 *: *\([^,}#]*[^,}# ]\).*/\1/p"
    flag "$1"; } | tail -n 1
}
socket=$(setting container-runtime-endpoint containerRuntimeEndpoint); socket=\${socket#unix://}
: "\${socket:=/run/containerd/containerd.sock}"
containerd() { limit=$1; shift; timeout "$limit" ctr --address "$socket" --namespace k8s.io "$@"; }`;

/** Prints the folder from which the running kubelet takes static pods. */
export const printStaticPodPath: Script = sh`${DEFINE_SETTINGS}
setting pod-manifest-path staticPodPath`;

/** Why a manifest put into this folder would not be run. */
export async function whyNoKubelet(folder: string, host: HostReader): Promise<string | undefined> {
  const answer = await host.ask(sh`${DEFINE_SETTINGS}
find_kubelet || { echo 'no kubelet is running there'; exit; }
watched=$(setting pod-manifest-path staticPodPath)
case $watched in
  '') echo 'the kubelet there runs no static pods, as it has no staticPodPath'; exit ;;
  /*) [ "$(realpath -m "$watched")" = "$(realpath -m ${folder})" ] ||
    { printf 'the kubelet there reads static pods from %s, but the setting "manifests" is %s' "$watched" ${folder}; exit; } ;;
esac
command -v ctr >/dev/null || { echo "containerd's ctr, which gives the kubelet its image, is not installed there"; exit; }
containerd 15 version >/dev/null || printf "containerd does not answer at the kubelet's socket there, %s" "$socket"`);
  return answer.trim() || undefined;
}

export const kubeletImages: ImageStore = {
  has: async (name, host) =>
    (await host.ask(sh`${DEFINE_SETTINGS}
containerd 30 images list --quiet | grep -xF -e ${name}`)) !== '',

  // The kubelet deletes unused images when its disk fills, and could not pull this one again.
  load: (name) => sh`${DEFINE_SETTINGS}
containerd 600 images import - >/dev/null
containerd 30 images label ${name} io.cri-containerd.pinned=pinned >/dev/null`,

  // The kubelet keeps ended containers for a while, so only one with a task counts as a use.
  // containerd also files an image under its ID, and keeps the layers as long as either name is left.
  prune: (suffix) => sh`${DEFINE_SETTINGS}
if tasks=$(containerd 30 tasks list --quiet) && all=$(containerd 30 containers list) && listed=$(containerd 30 images list); then
  used=$(printf '%s\n' "$all" | grep -F -e "\${tasks:-no task}" || :)
  for image in $(printf '%s\n' "$listed" | awk '{ print $1 }'); do
    case $image in *${suffix}) ;; *) continue ;; esac
    case $used in *" $image "*) continue ;; esac
    digest=$(printf '%s\n' "$listed" | awk -v name="$image" '$1 == name { print $3 }')
    containerd 30 images remove "$image" >/dev/null 2>&1 || :
    left=$(containerd 30 images list | awk -v digest="$digest" '$3 == digest { print $1 }')
    printf '%s\n' "$left" | grep -qv '^sha256:' || containerd 30 images remove $left >/dev/null 2>&1 || :
  done
fi`,
};
