import { readFile, writeFile } from '../host/files.js';
import type { HostReader } from '../host/host.js';
import type { HostFile } from '../model/host.js';
import { HOME } from '../model/kubernetes/paths.js';
import type { Bridge } from '../model/kubernetes/settings.js';
import { MARK } from '../render/kubernetes/kubelet.js';
import { NOTICE } from '../runtimes/marks.js';
import { same } from '../util/data.js';
import { comment, lines, type Script, sh } from '../util/shell.js';

/** containerd takes the first file by name, and Podman's starts with 87. */
const NETWORK = '/etc/cni/net.d/10-quorate.conflist';
const SCRIPT = `${HOME}/pod-routes.sh`;
const SERVICE = 'quorate-pod-routes.service';
const UNIT = `/etc/systemd/system/${SERVICE}`;
const CHAIN = 'QUORATE-PODS';
/** A routing protocol's number that nothing else uses, which tells our routes from all others. */
const PROTOCOL = 113;

const listRoutes = sh`ip -4 route show proto ${PROTOCOL} | cut -d ' ' -f 1-3`;

function filesOf({ pods, own, routes }: Bridge): HostFile[] {
  const ipam = { type: 'host-local', ranges: [[{ subnet: own }]] };
  const plugins = [
    { type: 'bridge', bridge: 'cni0', isDefaultGateway: true, hairpinMode: true, forceAddress: true, ipam },
    { type: 'portmap', capabilities: { portMappings: true } },
  ];
  const script = lines(
    comment(NOTICE),
    sh`set -e`,
    sh`pods=${pods}`,
    sh`routes=${routes.join('\n')}`,
    sh`${listRoutes} | while read -r route; do
  printf '%s\n' "$routes" | grep -qxF "$route" || ip route del $route
done
printf '%s\n' "$routes" | while read -r route; do
  [ -z "$route" ] || ip route replace $route proto ${PROTOCOL}
done
# What leaves the cluster gets the node's address. Between pods, each sees the other's own.
nat() { iptables -w -t nat "$@"; }
nat -N ${CHAIN} 2>/dev/null || :
rule="${CHAIN} -s $pods ! -d $pods -j MASQUERADE"
nat -C $rule 2>/dev/null || nat -A $rule
nat -C POSTROUTING -j ${CHAIN} 2>/dev/null || nat -A POSTROUTING -j ${CHAIN}
`,
  );
  const unit = `${MARK}
[Unit]
Description=Routes to the pods of other nodes
Wants=network-online.target
After=network-online.target systemd-networkd.service NetworkManager.service
PartOf=systemd-networkd.service NetworkManager.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh ${SCRIPT}
Restart=on-failure
RestartSec=5

[Install]
WantedBy=multi-user.target
`;
  return [
    { path: SCRIPT, content: script.text, mode: '644' },
    { path: UNIT, content: unit, mode: '644' },
    {
      path: NETWORK,
      content: `${JSON.stringify({ cniVersion: '0.4.0', name: 'pods', plugins }, null, 2)}\n`,
      mode: '644',
    },
  ];
}

/** The network comes last: it is what makes the node ready. */
export function buildBridge(bridge: Bridge): Script {
  const [script, unit, network] = filesOf(bridge).map(writeFile);
  return lines(script, unit, sh`sh ${SCRIPT}`, network, sh`systemctl enable --quiet --now ${SERVICE}`);
}

export const REMOVE_BRIDGE: Script = sh`if [ -e ${SCRIPT} ]; then
  systemctl disable --quiet --now ${SERVICE} || :
  ip route flush proto ${PROTOCOL}
  for verb in '-D POSTROUTING -j' -F -X; do iptables -w -t nat $verb ${CHAIN} 2>/dev/null || :; done
  rm -f ${NETWORK} ${UNIT} ${SCRIPT}
fi`;

export async function readBridge(reader: HostReader): Promise<Bridge | undefined> {
  const [state, ...contents] = await Promise.all([
    reader.ask(sh`[ -L ${`/etc/systemd/system/multi-user.target.wants/${SERVICE}`} ] &&
  iptables -w 5 -t nat -C POSTROUTING -j ${CHAIN} && echo up && ${listRoutes}`),
    ...[SCRIPT, UNIT, NETWORK].map((path) => readFile(reader, path)),
  ]);
  const [up, ...routes] = state.trim().split('\n');
  const bridge = {
    pods: /^pods=(.*)$/m.exec(contents[0] ?? '')?.[1] ?? '',
    own: /"subnet": "(.*)"/.exec(contents[2] ?? '')?.[1] ?? '',
    routes: routes.sort(),
  };
  const expected = filesOf(bridge).map(({ content }) => content);
  return up && same(contents, expected) ? bridge : undefined;
}
