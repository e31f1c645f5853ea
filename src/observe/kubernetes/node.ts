import { isIPv4 } from 'node:net';
import { systemLayout } from '../../catalog/layout.js';
import { readFile } from '../../host/files.js';
import type { HostReader } from '../../host/host.js';
import { readAddresses } from '../../host/network.js';
import { readBridge } from '../../kubeadm/bridge.js';
import { kernelIsReady } from '../../kubeadm/kernel.js';
import type { Depth, KubeNode } from '../../model/kubernetes/facts.js';
import { HOME, KUBELET_CONF, NODE_SUM, PKI } from '../../model/kubernetes/paths.js';
import { type NodeRecord, nodeRecordPath } from '../../model/kubernetes/record.js';
import { parseRecord } from '../../model/record.js';
import { idOf, parseCertificates } from '../../pki/certificate.js';
import type { Keyring } from '../../pki/keyring.js';
import type { NodeSpec } from '../../spec/kubernetes/types.js';
import type { HostSpec, Spec } from '../../spec/types.js';
import { sh } from '../../util/shell.js';
import { readIdentity } from '../survey.js';
import { inspectControl } from './control.js';
import { readEndpointFault } from './endpoint.js';
import { readPlatform, readPrograms } from './programs.js';

/** One look at one host. */
export interface Visit {
  spec: Spec;
  host: HostSpec;
  reader: HostReader;
  keyring: Keyring;
  depth: Depth;
}

/** Any of these makes kubeadm refuse the host. */
const TRACES = [KUBELET_CONF, `${HOME}/bootstrap-kubelet.conf`, `${PKI}/ca.crt`, `${PKI}.kept`];

type Obstacle = KubeNode['obstacle'];

/** Everything that one host says of its node. Only a control plane, or trying the endpoint, costs a second round trip. */
export async function inspectNode(visit: Visit, name: string, declared?: NodeSpec): Promise<KubeNode> {
  const { spec, host, reader } = visit;
  const layout = systemLayout(spec.name);
  const path = nodeRecordPath(layout);
  const [identity, recorded, state, sum, authority, bridge, place, tools, dropsForwarded, platform] = await Promise.all(
    [
      readIdentity(reader, layout),
      readFile(reader, path),
      reader.ask(sh`[ -d /run/systemd/system ] || echo no-systemd
[ ! -e ${KUBELET_CONF} ] || echo registered
{ ls ${TRACES}; ls ${HOME}/manifests; } | grep -q . && echo used
ls -l /proc/sys/net/netfilter/nf_conntrack_max | grep -q '^-r-' && echo fixed-conntrack
! systemctl is-active --quiet firewalld || echo firewalld
! systemctl is-active --quiet kubelet || echo running
systemctl is-active --quiet containerd && systemctl is-enabled --quiet kubelet && ${kernelIsReady} && echo sound`),
      reader.ask(NODE_SUM),
      readFile(reader, `${PKI}/ca.crt`),
      readBridge(reader),
      declared && readPlace(reader, declared),
      declared && readPrograms(reader, declared.source),
      readForwardPolicy(reader, spec.kubernetes?.network.pods ?? ''),
      readPlatform(reader, spec.kubernetes?.version ?? ''),
    ],
  );
  const stored =
    recorded === undefined ? undefined : parseRecord<NodeRecord>(recorded, 'role', `${path} on ${host.name}`);
  const is = (word: string): boolean => state.split('\n').includes(word);
  // One that was reset by hand has to join again.
  const record = stored && { ...stored, joined: stored.joined && is('registered') };
  const [certificate] = parseCertificates(authority);
  const dir = tools?.dir ?? record?.node?.dir ?? '/usr/bin';
  const noSystemd = is('no-systemd')
    ? { problem: 'systemd is not running there', hint: 'Use a host that has it.' }
    : undefined;
  const isControl = record?.role === 'control-plane' || declared?.role === 'control-plane';
  const [control, endpointFault] = await Promise.all([
    isControl ? inspectControl(visit, dir, record) : undefined,
    spec.kubernetes && readEndpointFault(reader, spec.kubernetes, { record, declared, dir }, visit.depth),
  ]);
  return {
    name: record?.name ?? name,
    site: { id: identity.id, host, layout },
    declared,
    record,
    used: is('used'),
    authority: certificate && idOf(certificate),
    obstacle: noSystemd ?? notRoot(identity.isRoot) ?? place?.obstacle ?? tools?.obstacle,
    address: place?.address ?? record?.node?.address ?? '',
    dir,
    versions: tools?.versions ?? {},
    intact: is('sound') && sum.trim() === record?.nodeSum && tools?.held !== false,
    running: is('running'),
    dropsForwarded,
    firewalld: is('firewalld'),
    fixedConntrack: is('fixed-conntrack'),
    platform,
    endpointFault,
    bridge,
    control,
  };
}

function notRoot(isRoot: boolean): Obstacle {
  return isRoot ? undefined : { problem: 'the login is not root', hint: 'Log in as root, or let it use sudo.' };
}

async function readPlace(
  reader: HostReader,
  { address, host }: NodeSpec,
): Promise<{ address: string; obstacle: Obstacle }> {
  const [own, guesses] = await Promise.all([
    readAddresses(reader),
    address ??
      reader.ask(
        sh`getent ahostsv4 ${host.name} | cut -d ' ' -f 1; ip -4 route get 192.0.2.1 | sed -n 's/.* src \([^ ]*\).*/\1/p'`,
      ),
  ]);
  const found = guesses
    .split('\n')
    .find((guess) => isIPv4(guess) && !guess.startsWith('127.') && (own?.includes(guess) ?? true));
  const problem = address ? `${address} is not one of its addresses` : 'its IPv4 address cannot be told';
  return { address: found ?? '', obstacle: found ? undefined : { problem, hint: "Set the node's `address`." } };
}

/** Docker sets the policy when it starts. A rule that lets the pods' range through makes up for it. */
async function readForwardPolicy(reader: HostReader, pods: string): Promise<boolean> {
  const rules = await reader.ask(sh`iptables -w 5 -S FORWARD; iptables -w 5 -S DOCKER-USER`);
  const accepts = (rule: string): boolean => rule.includes(` ${pods} `) && rule.endsWith('-j ACCEPT');
  return rules.includes('-P FORWARD DROP') && !rules.split('\n').some(accepts);
}
