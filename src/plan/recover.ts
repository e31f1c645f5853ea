import { listed, union } from '../data.js';
import { refusal } from '../errors.js';
import type { Settings } from '../etcd/settings.js';
import { newestRoster } from '../observe/cluster.js';
import type { Facts, Node } from '../observe/facts.js';
import type { Spec } from '../spec/types.js';
import { checkAllOurs } from './adopt.js';
import { commitWorkingSettings } from './bookkeeping.js';
import { renewCertificates } from './certificates.js';
import { stopAll } from './control.js';
import { checkLost, checkNoRestore } from './disaster.js';
import { checkMounts } from './disks.js';
import { lastWorking, startStep } from './launch.js';
import { checkOwnership } from './ownership.js';
import { quorumOf } from './quorum.js';
import { idsOf, keepRoster, rosterExpelling, storeRoster } from './roster.js';
import { type Change, type Intent, together } from './step.js';
import { entriesOf, entryOf, hasQuorum, onNode, votersOf, votingNodes, waitFor } from './view.js';

/** Makes one survivor a cluster of its own, with all that it had. The next `apply` takes the others in again. */
export function recover(from: string, lost: string[]): Intent {
  function* rebuild(spec: Spec, facts: Facts): Iterable<Change> {
    const node = facts.nodes.find(({ name }) => name === from);
    const [entry, settings] = node ? [entryOf(facts, node), survivingSettings(node)] : [];
    if (hasQuorum(facts) || !node || !entry || !settings) return;
    const others = [...entriesOf(facts).map(({ id }) => id), ...facts.nodes.flatMap(idsOf)].filter(
      (id) => id !== entry.id,
    );
    const ids = union([entry.id], newestRoster(facts.machines)?.recovering?.ids ?? []);
    // Nobody is struck off until it has worked: should this survivor's data prove damaged, another's may do.
    const intent = { ...rosterExpelling(spec, facts, []), recovering: { member: from, ids } };
    const outcome = { ...rosterExpelling(spec, facts, others), revision: intent.revision + 1, entries: [entry] };
    yield {
      stages: [
        [{ ...onNode(node), action: 'check-room' }],
        ...stopAll(facts.nodes).flatMap(({ stages }) => stages),
        storeRoster(facts, intent),
        [{ ...onNode(node), action: 'force-cluster', settings }],
        storeRoster(facts, outcome),
        [startStep({ ...node, process: undefined }, settings)],
        [waitFor([node])],
      ],
    };
  }
  return (spec, initial) => {
    checkRecovery(spec, initial, from, lost);
    return {
      check: checkOwnership,
      planners: [
        (_, facts) => [...renewCertificates(spec, facts)].map(({ stages }) => ({ stages: stages.slice(0, 1) })),
        rebuild,
        together(commitWorkingSettings, keepRoster),
      ],
      warnings: () => [`Writes that ${from} had not received will be gone from the cluster.`],
      outageIntended: true,
      members: [from],
    };
  };
}

/** The last settings that worked, with the log where it is now. */
function survivingSettings(node: Node): Settings | undefined {
  const good = lastWorking(node);
  return good && good.options['wal-dir'] === node.record?.current?.options['wal-dir'] ? good : node.settings;
}

function checkRecovery(spec: Spec, facts: Facts, from: string, lost: string[]): void {
  checkOwnership(spec, facts);
  checkAllOurs(facts);
  checkNoRestore(facts);
  if (hasQuorum(facts))
    throw refusal(
      'has-quorum',
      'the cluster has a quorum, so there is nothing to recover',
      '`quorate apply` replaces lost members.',
    );
  checkLost(facts, lost);
  checkMounts(facts, lost);
  const survivors = votingNodes(facts).filter(({ name }) => !lost.includes(name));
  if (survivors.length >= quorumOf(votersOf(facts).length) && !newestRoster(facts.machines)?.recovering) {
    throw refusal(
      'has-quorum',
      `${listed(survivors.map(({ name }) => name))} still have their data, which is enough for a quorum`,
      '`quorate apply` starts them and loses nothing. If some cannot start, name those with --lost.',
    );
  }
  const node = facts.nodes.find(({ name }) => name === from);
  const entry = node && entryOf(facts, node);
  if (!lost.includes(from) && entry && !entry.learner && node.settings) return;
  throw refusal(
    'not-a-survivor',
    `${from} is not a surviving voter with this cluster's data`,
    'Name another with --from. If none is left, use `quorate snapshot restore`.',
  );
}
