import type { Settings, Side } from '../etcd/settings.js';
import type { Facts, Move, Node } from '../observe/facts.js';
import type { Spec } from '../spec/types.js';
import { whyNoRoom } from './disks.js';
import { startStep } from './launch.js';
import { type Change, changeOf, type StepOf } from './step.js';
import { entryOf, followersFirst, isParked, onNode, waitFor } from './view.js';

type Moving = Node & { move: Move; settings: Settings };

/** A takeover or a restore that was cut short is finished first, where the data is. */
function movers(facts: Facts): Moving[] {
  return facts.nodes.filter(
    (node): node is Moving =>
      node.move !== undefined &&
      node.settings !== undefined &&
      entryOf(facts, node) !== undefined &&
      !node.record?.predecessor &&
      !node.record?.restoring,
  );
}

/** Members that do not serve move before they are started again: a full disk may be why they do not. */
export function moveIdleMembers(_: Spec, facts: Facts): Change[] {
  const idle = movers(facts).filter((node) => !node.healthy && !isParked(node));
  return idle.flatMap((node) => changeOf([moveStep(node, node.move, false)]));
}

/** Takes each serving member to the file's data directory, one at a time, and back if it does not serve from there. */
export function* moveMembers(_: Spec, facts: Facts): Iterable<Change> {
  for (const node of followersFirst(movers(facts).filter(({ healthy }) => healthy))) {
    const { id, dataDir, folder, move, settings } = node;
    const moved = afterMove(node, move);
    const holds = move.holds === 'the same folder' ? move.holds : 'no newer data';
    yield {
      stages: [[moveStep(node, move, true)], [waitFor([moved])]],
      // Only one of the two nodes is found afterwards, and only its step is taken.
      undo: [
        [
          moveStep(moved, { id, dataDir, folder, walDir: move.walDir, holds }, true),
          startStep({ ...node, process: undefined }, settings),
        ],
        [waitFor([node])],
      ],
      blockedBy: move.holds === 'no newer data' ? whyNoRoom(facts, node) : undefined,
    };
  }
}

function moveStep(node: Node, to: Move, start: boolean): StepOf<'move-data'> {
  return { ...onNode(node), action: 'move-data', to, start };
}

/** The node at its new place, with no service yet. Its files and its record are named after its data directory. */
export function afterMove(node: Node, { id, dataDir, folder, walDir }: Move): Node {
  const path = (old: string): string =>
    old.startsWith(`${node.folder}/`) ? folder + old.slice(node.folder.length) : old;
  const side = ({ tls, ...rest }: Side): Side =>
    tls.mode === 'none' || !tls.pair
      ? { ...rest, tls }
      : { ...rest, tls: { ...tls, pair: { cert: path(tls.pair.cert), key: path(tls.pair.key) } } };
  const relocated = (settings: Settings | undefined): Settings | undefined => {
    if (!settings) return undefined;
    const { 'wal-dir': _, ...rest } = settings.options;
    const options = walDir === undefined ? rest : { ...rest, 'wal-dir': walDir };
    return { ...settings, dataDir, folder, options, peer: side(settings.peer), client: side(settings.client) };
  };
  const { record } = node;
  return {
    ...node,
    id,
    dataDir,
    folder,
    walDir,
    move: undefined,
    disk: node.move && node.declared?.disk,
    settings: relocated(node.settings),
    record: record && {
      ...record,
      dataDir,
      current: relocated(record.current),
      good: relocated(record.good),
      mounts: undefined,
      movedFrom: node.dataDir,
    },
    leaves: Object.fromEntries(Object.entries(node.leaves).map(([old, leaf]) => [path(old), leaf])),
    process: undefined,
    healthy: false,
    defined: false,
    enabled: false,
    edited: {},
  };
}
