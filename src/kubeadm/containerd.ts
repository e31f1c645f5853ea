import { writeFile } from '../host/files.js';
import { CONTAINERD_CONFIG } from '../model/kubernetes/paths.js';
import type { Registry } from '../spec/kubernetes/types.js';
import { lines, type Script, sh } from '../util/shell.js';

const MARK = '# Written by Quorate. Delete this line to keep your own edits.';
const REGISTRIES = '/etc/containerd/certs.d';

export const PLUGINS = '/opt/cni/bin';
/** Where distributions put the CNI plugins. flannel and Calico add theirs to upstream's place. */
export const PACKAGED_PLUGINS = ['/usr/lib/cni', '/usr/libexec/cni'];

/** The lines, without spaces, of the files that Debian's, Fedora's and Docker's packages ship. */
const STOCK_LINE = String.raw`^(#.*|\[.*\]|version=2|disabled_plugins=\["cri"\]|bin_dir="/usr/lib(exec)?/cni/?"|conf_dir="/etc/cni/net.d"|path="/var/lib/containerd/opt")?$`;

/** A condition: nobody's settings would be lost by writing the file. */
const isReplaceable: Script = sh`{ [ ! -e ${CONTAINERD_CONFIG} ] || grep -qxF ${MARK} ${CONTAINERD_CONFIG} ||
  ! tr -d ' \t\r' <${CONTAINERD_CONFIG} | grep -qvE ${STOCK_LINE} ||
  containerd config default 2>/dev/null | cmp -s - ${CONTAINERD_CONFIG}; }`;

/** Prints what a configuration of the operator's own lacks. */
export const PRINT_SHORTFALL: Script = sh`${isReplaceable} || {
  settings=$(containerd config dump 2>/dev/null || cat ${CONTAINERD_CONFIG})
  if printf '%s\n' "$settings" | grep -qE '^ *disabled_plugins *=.*cri["'\'']'; then echo 'it disables the CRI plugin'
  elif ! printf '%s\n' "$settings" | grep -qE '^[^#]*SystemdCgroup *= *true'; then echo 'it does not set SystemdCgroup = true'; fi
}`;

/** The image that every pod's sandbox starts from, under containerd 1's name for it or 2's. */
export const PRINT_SANDBOX_IMAGE: Script = sh`containerd config dump 2>/dev/null | sed -n "s/^ *sandbox\(_image\)* *= *[\"']\(..*\)[\"']/\2/p" | head -n 1`;

/** The IDs of the pods' containers that run. The API can be a while behind. */
export const PRINT_CONTAINERS: Script = sh`ctr --namespace k8s.io tasks list | sed -n 's/ .* RUNNING *$//p'`;

const CRI = '[plugins."io.containerd.grpc.v1.cri"';
const SANDBOX = '@sandbox@';

/** containerd 2 reads this version too. */
const CONFIG = `${MARK}
version = 2

${CRI}]
sandbox_image = "${SANDBOX}"

${CRI}.cni]
bin_dir = "${PLUGINS}"

${CRI}.registry]
config_path = "${REGISTRIES}"

${CRI}.containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { SystemdCgroup = true }
`;

/** Containers outlive a restart of containerd. It needs kubeadm, which knows the version of the sandbox's image. */
export function configureContainerd(registry: Registry, version: string): Script {
  const draft = `${CONTAINERD_CONFIG}.quorate-new`;
  return lines(
    registry.plainHttp && allowPlainHttp(registry),
    sh`mkdir -p ${PLUGINS} /etc/cni/net.d /etc/containerd
for folder in ${PACKAGED_PLUGINS}; do for plugin in "$folder"/*; do
  [ ! -x "$plugin" ] || [ -e ${PLUGINS}/"\${plugin##*/}" ] || ln -sf "$plugin" ${PLUGINS}
done; done
if ${isReplaceable}; then
  sandbox=$(command kubeadm config images list --kubernetes-version ${version} --image-repository ${registry.name} 2>/dev/null | grep /pause:)
  printf %s ${CONFIG} | sed ${`s|${SANDBOX}|`}"$sandbox|" >${draft}
  if cmp -s ${draft} ${CONTAINERD_CONFIG}; then rm ${draft}; else
    sync ${draft}; mv -f ${draft} ${CONTAINERD_CONFIG}
    systemctl restart containerd
  fi
fi
systemctl is-enabled --quiet containerd || systemctl enable --quiet containerd
systemctl start containerd`,
  );
}

function allowPlainHttp({ name }: Registry): Script {
  const [server] = name.split('/');
  const path = `${REGISTRIES}/${server}/hosts.toml`;
  // Without the second line containerd 1.7 ignores the file.
  const content = `server = "http://${server}"\n[host."http://${server}"]\n`;
  return sh`[ -e ${path} ] || { ${writeFile({ path, content, mode: '644' })}; }`;
}
