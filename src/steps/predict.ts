import { snapshotName } from '../model/backups.js';
import type { Part } from '../model/binary.js';
import type { Leaf } from '../model/certificate.js';
import { identityOf, unstartedEntry } from '../model/cluster.js';
import type { InstalledComponent } from '../model/component.js';
import { claimOf, installedComponent } from '../model/component-queries.js';
import type { Facts, Machine, MemberInstance } from '../model/facts.js';
import { leafEnd } from '../model/lifetime.js';
import { withLinksRenewed } from '../model/links.js';
import type { MembershipEntry } from '../model/member.js';
import { entryAt, entryOf, machineOf, nodeById } from '../model/queries.js';
import type { Authority } from '../model/record.js';
import { SIDES, urlOf } from '../model/settings.js';
import { afterMove, recordAfterStart, recordAfterSwap } from '../model/transitions.js';
import { survivingLeaves } from '../model/unused-files.js';
import { predictKubernetes } from './kubernetes/predict.js';
import { isKubeStep } from './kubernetes/step.js';
import { onNode } from './place.js';
import type { Step, StepOf } from './step.js';
import { isStoreStep, predictStore } from './store-steps.js';
import { choreOf } from './weight.js';

/** The facts as they should be after a step. A plan is made from these; a run looks at the real ones instead. */
export function predict(facts: Facts, step: Step): Facts {
  if (isStoreStep(step)) return predictStore(facts, step);
  if (isKubeStep(step)) return predictKubernetes(facts, step);
  switch (step.action) {
    case 'prepare':
      return withNode(claimed(facts, step.node), step.node, ({ name, dataDir, record, declared }) => ({
        record: { name, dataDir, ...record, ...(step.restoring && { restoring: step.restoring }) },
        declared: declared && { ...declared, userExists: true },
      }));
    case 'install':
      return installed(facts, nodeById(facts, step.node), step.part);
    case 'certificate':
      return withNode(withLinksRenewed(facts, nodeById(facts, step.node)), step.node, (node) => ({
        leaves: { ...node.leaves, ...issued(facts, node, step) },
      }));
    case 'start':
    case 'restart':
      return started(withLinksRenewed(facts, nodeById(facts, step.node)), step);
    case 'rehearse':
    case 'check-room':
      return facts;
    case 'hand-back':
      return withNode(facts, step.node, ({ name, dataDir }) => ({
        record: { name, dataDir },
        foreign: { ...step.predecessor, agents: [] },
        settings: step.predecessor.settings,
        healthy: false,
        defined: false,
      }));
    case 'mend':
      return withNode(facts, step.node, () => ({ frayed: false, enabled: true }));
    case 'stop':
      return withNode(facts, step.node, () => DOWN);
    case 'wait':
      return {
        ...facts,
        nodes: facts.nodes.map((node) =>
          step.nodes.includes(node.id) ? { ...node, healthy: true, fault: undefined } : node,
        ),
      };
    case 'commit':
      return withNode(facts, step.node, (node) => ({
        record: step.record,
        missingPrograms: [],
        leaves: survivingLeaves(node),
      }));
    case 'set-aside':
      return withNode(facts, step.node, () => ({ data: 'none', copyOf: undefined }));
    case 'move-data':
      return moved(facts, step);
    case 'delete-data':
      return withNode(withChore(facts, step), step.node, () => ({ data: 'none' }));
    case 'unpack':
      return withNode(facts, step.node, ({ record }) => ({
        record: record && { ...record, restoring: { ...step.restoring, unpacked: true } },
      }));
    case 'swap-data':
      return swapped(facts, step);
    case 'force-cluster':
      return withEntries(facts, (entries) =>
        entries.filter((entry) => entry === entryOf(facts, nodeById(facts, step.node))),
      );
    case 'compact':
    case 'prove-write':
      return withChore(facts, step);
    case 'defragment':
      return withNode(withChore(facts, step), step.node, () => ({ healthy: false }));
    case 'disarm':
      return withStatuses(facts, { alarms: [] });
    case 'snapshot':
      return withMachine(facts, nodeById(facts, step.node).machine, ({ snapshots }) => ({
        snapshots: [...snapshots, snapshotName(step.before, facts.now)],
      }));
    case 'uninstall':
      return uninstalled(facts, step);
    case 'add-member':
      return withEntries(facts, (entries) => [...entries, unstartedEntry(step.peerUrl, step.learner)]);
    case 'promote-member':
      return withEntry(facts, step.peerUrl, { learner: false });
    case 'update-member':
      return withEntry(facts, step.peerUrl, { peerUrls: [step.newPeerUrl] });
    case 'remove-member':
      return withEntries(facts, (entries) => entries.filter(({ peerUrls }) => !peerUrls.includes(step.peerUrl)));
    case 'downgrade':
      return withStatuses(facts, { downgradeTo: step.series });
    case 'wait-version':
      return withStatuses(
        { ...facts, cluster: facts.cluster && { ...facts.cluster, version: step.series } },
        { storageVersion: undefined },
      );
    case 'store-roster':
      return withMachine(facts, step.machine, () => ({ roster: step.roster }));
    case 'store-ca':
      return stored(
        withMachine(facts, step.machine, () => ({ authority: step.authority })),
        step.authority,
      );
    case 'equip':
      return withComponent(facts, step.machine, step.component.id, {
        component: step.component,
        intact: true,
        state: step.component.daemon && 'running',
      });
    case 'unequip':
      return withComponent(facts, step.machine, step.id);
    case 'remove-sources':
      return withMachine(facts, step.machine, () => ({ leftovers: [] }));
    case 'release-host':
      return withMachine(facts, step.machine, () => ({
        hasBinaries: false,
        ...(step.forget && { roster: undefined, authority: undefined }),
      }));
  }
}

const DOWN = { process: undefined, status: undefined, healthy: false, enabled: false };

function installed(facts: Facts, { machine, declared: wish }: MemberInstance, part?: Part): Facts {
  const program = wish?.offer.program;
  const gained = {
    installed: part !== 'server',
    ...(wish?.offer.serverInstalled === false && { serverInstalled: true }),
  };
  const update = <N extends MemberInstance>(node: N): N => {
    const { declared } = node;
    if (node.machine !== machine || !declared || declared.offer.program !== program) return node;
    const missingPrograms = node.missingPrograms.filter((missing) => missing !== program);
    return { ...node, missingPrograms, declared: { ...declared, offer: { ...declared.offer, ...gained } } };
  };
  const machines = withMachine(facts, machine, () => ({ hasBinaries: true })).machines;
  return { ...facts, machines, nodes: facts.nodes.map(update), clientsAndProxies: facts.clientsAndProxies.map(update) };
}

function withChore(facts: Facts, step: Step): Facts {
  return { ...facts, chores: [...(facts.chores ?? []), choreOf(step) ?? ''] };
}

function moved(before: Facts, step: StepOf<'move-data'>): Facts {
  const facts = withNode(before, step.node, (node) => afterMove(node, step.to));
  const node = nodeById(facts, step.to.id);
  const { settings } = node;
  return step.start && settings ? started(facts, { ...onNode(node), action: 'start', settings }) : facts;
}

function swapped(facts: Facts, step: StepOf<'swap-data'>): Facts {
  const entries = step.bootstrap.cluster.map(({ name, peerUrl }) => unstartedEntry(peerUrl, false, name));
  const data = { clusterId: 'restored', memberId: unstartedEntry(urlOf(step.settings.peer), false).id };
  return withNode({ ...facts, cluster: { id: data.clusterId, entries, live: true } }, step.node, (node) => ({
    data,
    record: recordAfterSwap(node, step),
    settings: step.settings,
    defined: false,
  }));
}

function stored(facts: Facts, authority: Authority | undefined): Facts {
  const remaining = facts.machines.some((machine) => machine.authority) ? facts.pki.stored : undefined;
  return { ...facts, pki: { ...facts.pki, stored: authority ?? remaining } };
}

function claimed(facts: Facts, id: string): Facts {
  const clientOrProxy = facts.clientsAndProxies.find((candidate) => candidate.id === id);
  const component = clientOrProxy && claimOf(clientOrProxy);
  return component && !installedComponent(machineOf(facts, clientOrProxy), component.id)
    ? withComponent(facts, clientOrProxy.machine, component.id, { component, intact: true })
    : facts;
}

function withComponent(facts: Facts, machine: string, id: string, installed?: InstalledComponent): Facts {
  return withMachine(facts, machine, ({ components }) => ({
    components: [...components.filter(({ component }) => component.id !== id), ...(installed ? [installed] : [])],
  }));
}

function issued(
  facts: Facts,
  node: MemberInstance,
  { path, origin, commonName, names }: StepOf<'certificate'>,
): Record<string, Leaf> {
  if ('copy' in origin) {
    const side = SIDES.find((name) => path.endsWith(`/${name}-copy.pem`)) ?? 'client';
    const leaf = node.declared?.supplied[side]?.leaf;
    return leaf ? { [path]: leaf } : {};
  }
  const notAfter = leafEnd(facts, node, origin.issuer);
  const fit = { serverAuth: true, clientAuth: true, keyMatches: true };
  return { [path]: { id: 'new', commonName, names, notBefore: facts.now, notAfter, anchors: [origin.issuer], ...fit } };
}

function started(before: Facts, step: StepOf<'start' | 'restart'>): Facts {
  const { settings, bootstrap } = step;
  const peerUrl = urlOf(settings.peer);
  const founders = bootstrap?.cluster.map((founder) => unstartedEntry(founder.peerUrl, false, founder.name)) ?? [];
  const cluster = before.cluster ?? { id: 'new', entries: founders, live: true };
  const facts = { ...before, cluster };
  const memberId = identityOf(nodeById(facts, step.node))?.memberId ?? entryAt(facts, peerUrl)?.id ?? '';
  const published = withEntries(facts, (entries) =>
    entries.map((entry) => (entry.id === memberId ? { ...entry, name: settings.name, started: true } : entry)),
  );
  return withNode(published, step.node, (node) => ({
    data: { clusterId: cluster.id, memberId },
    record: recordAfterStart(node, step),
    settings,
    walDir: settings.options['wal-dir'],
    move: node.move && { ...node.move, walDir: settings.options['wal-dir'] },
    leaves: { ...node.leaves, ...suppliedLeaves(node) },
    process: { pid: 'new', faithful: true },
    foreign: undefined,
    status: node.status && { ...node.status, version: settings.version, leader: undefined },
    healthy: false,
    defined: true,
    enabled: true,
    edited: {},
    frayed: false,
  }));
}

/** Supplied certificates count among a node's own once its settings name them. */
function suppliedLeaves({ declared }: MemberInstance): Record<string, Leaf> {
  const leaves = SIDES.flatMap((side) => {
    const [tls, leaf] = [declared?.member[side].tls, declared?.supplied[side]?.leaf];
    return tls?.type === 'files' && leaf ? [[tls.cert, leaf]] : [];
  });
  return Object.fromEntries(leaves);
}

function uninstalled(facts: Facts, step: StepOf<'uninstall'>): Facts {
  const { declared } = nodeById(facts, step.node);
  if (step.forget && !declared) return { ...facts, nodes: facts.nodes.filter(({ id }) => id !== step.node) };
  if (nodeById(facts, step.node).foreign) return withNode(facts, step.node, () => ({ record: undefined }));
  const forgotten = step.forget ? { record: undefined, settings: undefined, leaves: {} } : {};
  return withNode(facts, step.node, () => ({ ...DOWN, defined: false, ...forgotten }));
}

function withNode(facts: Facts, id: string, change: (node: MemberInstance) => Partial<MemberInstance>): Facts {
  const update = <N extends MemberInstance>(node: N): N => (node.id === id ? { ...node, ...change(node) } : node);
  return { ...facts, nodes: facts.nodes.map(update), clientsAndProxies: facts.clientsAndProxies.map(update) };
}

function withStatuses(facts: Facts, change: Partial<MemberInstance['status']>): Facts {
  return {
    ...facts,
    nodes: facts.nodes.map((node) => ({ ...node, status: node.status && { ...node.status, ...change } })),
  };
}

function withMachine(facts: Facts, id: string, change: (machine: Machine) => Partial<Machine>): Facts {
  const machines = facts.machines.map((machine) => (machine.id === id ? { ...machine, ...change(machine) } : machine));
  return { ...facts, machines };
}

function withEntries(facts: Facts, change: (entries: MembershipEntry[]) => MembershipEntry[]): Facts {
  return { ...facts, cluster: facts.cluster && { ...facts.cluster, entries: change(facts.cluster.entries) } };
}

function withEntry(facts: Facts, peerUrl: string, change: Partial<MembershipEntry>): Facts {
  return withEntries(facts, (entries) =>
    entries.map((entry) => (entry.peerUrls.includes(peerUrl) ? { ...entry, ...change } : entry)),
  );
}
