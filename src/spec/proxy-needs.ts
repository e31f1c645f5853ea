import { enablesV2, optionsOf } from '../catalog/options/in-force.js';
import { atLeast } from '../catalog/version.js';
import type { Obstacle } from '../util/errors.js';
import type { MemberSpec, ProxyMode } from './types.js';

/** Checks on clients that only the members can make. A proxy that ends TLS itself would let in whom they refuse. */
const CLIENT_CHECKS = ['client-crl-file', 'client-cert-allowed-hostname'];

/** It answers serializable reads from its cache without asking the cluster: server/proxy/grpcproxy/kv.go. */
export const GRPC_WITH_AUTH: Obstacle = {
  problem: "its cache would serve one user's reads to another",
  hint: 'Give it `mode: gateway`, which leaves every check to the members.',
};

export function whyNotThisProxy(mode: ProxyMode, members: MemberSpec[], version?: string): Obstacle | undefined {
  if (mode === 'gateway') return undefined;
  const check = CLIENT_CHECKS.find((name) => members.some((member) => name in optionsOf(member)));
  if (check)
    return { problem: `a ${mode} proxy would let in clients that ${check} refuses`, hint: 'Use `mode: gateway`.' };
  if (mode === 'grpc' || version === undefined) return undefined;
  if (atLeast(version, '3.6'))
    return { problem: `etcd ${version} has no v2 proxy`, hint: 'Use `mode: grpc` or `mode: gateway`.' };
  return members.every((member) => enablesV2(member, version))
    ? undefined
    : { problem: 'the members do not serve the v2 API', hint: 'Set the option `enable-v2: true`.' };
}
