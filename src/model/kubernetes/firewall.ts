import type { KubernetesSpec } from '../../spec/kubernetes/types.js';
import { listed } from '../../util/data.js';
import type { KubeFacts, KubeNode } from './facts.js';

export interface Hindrance {
  problem: string;
  remedy: string;
}

/** What each maker's manifest sends between nodes. */
const BETWEEN_NODES: Record<string, string[]> = { flannel: ['8472/udp'], calico: ['179/tcp', 'IP protocol 4'] };

/** What the nodes' firewalls are likely to do to Kubernetes. They are the operator's, and Quorate leaves them alone. */
export function explainFirewalls({ network, port, virtual }: KubernetesSpec, { nodes }: KubeFacts): Hindrance[] {
  const where = (is: (node: KubeNode) => boolean): string =>
    listed(nodes.filter((node) => node.declared && is(node)).map(({ name }) => name));
  // Calico lets its pods through by rules of its own.
  const dropping = where(({ dropsForwarded }) => dropsForwarded && network.type !== 'calico');
  const guarded = where(({ firewalld, record }) => firewalld && !record?.joined);
  const rule = (side: string): string => `\`iptables -A FORWARD ${side} ${network.pods} -j ACCEPT\``;
  const openings = [
    `${port}/tcp`,
    '10250/tcp',
    ...(BETWEEN_NODES[network.type] ?? []),
    ...(virtual ? ['the protocol vrrp'] : []),
  ];
  const hindrances = [
    dropping && {
      problem: `The FORWARD policy of iptables is DROP on ${dropping}, as Docker sets it: nodes will be ready, but connections between their pods will hang`,
      remedy: `Add ${rule('-s')} and ${rule('-d')} to the firewall there, or remove Docker and run \`iptables -P FORWARD ACCEPT\`.`,
    },
    guarded && {
      problem: `firewalld is running on ${guarded}`,
      remedy: `Open ${listed(openings)} there, and put ${network.pods} and ${network.services} in its trusted zone.`,
    },
  ];
  return hindrances.filter((hindrance) => hindrance !== '');
}
