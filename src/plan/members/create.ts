import type { Facts, MemberInstance } from '../../model/facts.js';
import { type DeclaredNode, declaredNodes, isSwitchedOn } from '../../model/queries.js';
import { type Bootstrap, type Settings, urlOf } from '../../model/settings.js';
import type { Spec } from '../../spec/types.js';
import { onNode } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import type { Change } from '../goal.js';
import { certify } from '../tls/certificates.js';
import type { TlsConfigs } from '../tls/config.js';
import { tlsConfigsAt } from '../tls/phases.js';
import { prerequisites, settingsOf, startStep, waitFor } from './launch.js';

/** Founds the cluster, once every host is known to be empty. */
export function* createCluster(spec: Spec, facts: Facts): Iterable<Change> {
  if (facts.cluster || facts.absent.length > 0) return;
  const nodes = declaredNodes(facts);
  const founders = nodes.map((node) => ({ node, tlsConfigs: tlsConfigsAt(facts, node, 'target') }));
  const bootstrap: Bootstrap = {
    state: 'new',
    // Random, so that a member of an earlier cluster of this name cannot pass for one of this.
    token: `${spec.name}-${facts.nonce}`,
    cluster: founders.map(({ node, tlsConfigs }) => ({
      name: node.name,
      peerUrl: urlOf(settingsOf(node, tlsConfigs).peer),
    })),
  };
  yield {
    stages: [
      // No member of an earlier attempt may still be trying to start while the first of this one does.
      founders.flatMap(({ node, tlsConfigs }) => makeReady(facts, node, tlsConfigs)),
      founders.map(({ node, tlsConfigs }) => firstStart(node, tlsConfigs, bootstrap)),
      [waitFor(nodes)],
    ],
    undo: [nodes.map((node) => ({ ...onNode(node), action: 'stop' }))],
  };
}

/** Readies a node to start without data. */
export function makeReady(facts: Facts, node: DeclaredNode, tlsConfigs: TlsConfigs): Step[] {
  return [
    ...prerequisites(node, settingsOf(node, tlsConfigs)),
    ...clearOut(node),
    ...certify(facts, node, tlsConfigs, { account: node.declared.member }),
  ];
}

export function firstStart(node: DeclaredNode, tlsConfigs: TlsConfigs, bootstrap: Bootstrap): Step {
  return startStep({ ...node, process: undefined }, firstSettings(node, tlsConfigs), bootstrap);
}

/**
 * etcd makes its log in a folder beside the one named and renames that, which fails on a mount point or under a parent
 * that is not its own. So a new member starts with the log in its data directory, and a later restart moves it.
 */
export function firstSettings(node: DeclaredNode, tlsConfigs: TlsConfigs): Settings {
  const settings = settingsOf(node, tlsConfigs);
  const { 'wal-dir': _, ...options } = settings.options;
  return { ...settings, options };
}

function clearOut(node: MemberInstance): Step[] {
  const steps: Step[] = [];
  if (isSwitchedOn(node)) steps.push({ ...onNode(node), action: 'stop' });
  if (node.data !== 'none') steps.push({ ...onNode(node), action: 'set-aside' });
  return steps;
}
