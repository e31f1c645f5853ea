import { type Bootstrap, type Settings, urlOf } from '../etcd/settings.js';
import type { Facts, Node } from '../observe/facts.js';
import type { Spec } from '../spec/types.js';
import { certify } from './certificates.js';
import { installLateTools, lacksOnlyTools } from './late-tools.js';
import { prerequisites, settingsOf, startStep } from './launch.js';
import { stancesAt } from './stations.js';
import type { Change, Step } from './step.js';
import type { Stances } from './tls.js';
import { type DeclaredNode, declaredNodes, isSwitchedOn, onNode, waitFor } from './view.js';

/** Founds the cluster, once every host is known to be empty. */
export function* createCluster(spec: Spec, facts: Facts): Iterable<Change> {
  if (facts.cluster || facts.absent.length > 0) return;
  const nodes = declaredNodes(facts);
  const founders = nodes.map((node) => ({ node, stances: stancesAt(facts, node, 'target') }));
  const bootstrap: Bootstrap = {
    state: 'new',
    // Random, so that a member of an earlier cluster of this name cannot pass for one of this.
    token: `${spec.name}-${facts.nonce}`,
    cluster: founders.map(({ node, stances }) => ({ name: node.name, peerUrl: urlOf(settingsOf(node, stances).peer) })),
  };
  yield {
    stages: [
      // No member of an earlier attempt may still be trying to start while the first of this one does.
      founders.flatMap(({ node, stances }) => makeReady(facts, node, stances)),
      founders.map(({ node, stances }) => firstStart(node, stances, bootstrap)),
      [waitFor(nodes), ...installLateTools(facts)],
    ],
    undo: [nodes.map((node) => ({ ...onNode(node), action: 'stop' }))],
  };
}

/** Readies a node to start without data. */
export function makeReady(facts: Facts, node: DeclaredNode, stances: Stances): Step[] {
  return [
    ...prerequisites(node, settingsOf(node, stances)).filter(
      ({ action }) => action !== 'install' || !lacksOnlyTools(node),
    ),
    ...clearOut(node),
    ...certify(facts, node, stances, { account: node.declared.member }),
  ];
}

export function firstStart(node: DeclaredNode, stances: Stances, bootstrap: Bootstrap): Step {
  return startStep({ ...node, process: undefined }, firstSettings(node, stances), bootstrap);
}

/**
 * etcd makes its log in a folder beside the one named and renames that, which fails on a mount point or under a parent
 * that is not its own. So a new member starts with the log in its data directory, and a later restart moves it.
 */
export function firstSettings(node: DeclaredNode, stances: Stances): Settings {
  const settings = settingsOf(node, stances);
  const { 'wal-dir': _, ...options } = settings.options;
  return { ...settings, options };
}

function clearOut(node: Node): Step[] {
  const steps: Step[] = [];
  if (isSwitchedOn(node)) steps.push({ ...onNode(node), action: 'stop' });
  if (node.data !== 'none') steps.push({ ...onNode(node), action: 'set-aside' });
  return steps;
}
