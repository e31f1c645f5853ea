import { checkMemberNames } from '../plan/members/start-stop.js';
import type { NodeSpec } from '../spec/kubernetes/types.js';
import type { Spec } from '../spec/types.js';
import { firstFew } from '../util/data.js';
import { invalid } from '../util/errors.js';

/** A name that a member or a proxy has too means that, and `node/NAME` always the node. */
export function nodeNamed({ etcd, kubernetes }: Spec, word: string): NodeSpec | undefined {
  if ([...etcd.members, ...etcd.clientsAndProxies.filter(({ mode }) => mode)].some(({ name }) => name === word))
    return undefined;
  return kubernetes?.nodes.find(({ name }) => word === name || word === `node/${name}`);
}

export function splitNames(spec: Spec, words: string[]): { members: string[]; nodes: NodeSpec[] } {
  const members = words.filter((word) => !nodeNamed(spec, word));
  const known = spec.etcd.members.map(({ name }) => name);
  const unknown = members.find((word) => !known.includes(word));
  if (unknown !== undefined && spec.kubernetes) {
    const hint = `Its members are ${firstFew(known)}, and its nodes ${firstFew(spec.kubernetes.nodes.map(({ name }) => name))}.`;
    throw invalid('usage', `the file has no member or node ${unknown}`, hint);
  }
  checkMemberNames(spec, members);
  return { members, nodes: words.flatMap((word) => nodeNamed(spec, word) ?? []) };
}
