import type { Facts, MemberInstance, Move } from '../../model/facts.js';
import { entryOf, followersFirst, isParked } from '../../model/queries.js';
import type { Settings } from '../../model/settings.js';
import { afterMove } from '../../model/transitions.js';
import type { Spec } from '../../spec/types.js';
import { onNode } from '../../steps/place.js';
import type { StepOf } from '../../steps/step.js';
import { whyNoRoom } from '../checks/disks.js';
import { type Change, changeOf } from '../goal.js';
import { startStep, waitFor } from './launch.js';

type Moving = MemberInstance & { move: Move; settings: Settings };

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

function moveStep(node: MemberInstance, to: Move, start: boolean): StepOf<'move-data'> {
  return { ...onNode(node), action: 'move-data', to, start };
}
