import type { Facts, MemberInstance, Outdated } from '../../model/facts.js';
import { liesIn } from '../../model/host.js';
import { entryOf, isAtDestination } from '../../model/queries.js';
import { kindOf } from '../../steps/index.js';
import type { Step } from '../../steps/step.js';
import { invalid, refusal } from '../../util/errors.js';
import { missingMountOf } from './disks.js';

/** No two members share a folder or an ID, however the folders are spelt. */
export function checkCopies(facts: Facts): void {
  for (const node of facts.nodes) {
    checkFolderIsItsOwn(facts, node);
    checkMove(node);
    const clone = cloneProblem(facts, node);
    if (clone) throw refusal('cloned-data', clone.message, clone.hint);
  }
}

export function checkFolderIsItsOwn(
  { nodes }: Facts,
  { id, name, host, machine, declared, disk: current, move }: MemberInstance,
): void {
  const { disk, member } = declared ?? {};
  if (!disk || !member) return;
  const others = nodes.filter((other) => other.machine === machine && other.id !== id && other.declared);
  const shared = others.find(({ declared: theirs }) => theirs?.disk?.folderId === disk.folderId);
  if (shared) {
    const message = `the data directories of ${name} and ${shared.name} are the same folder on ${host}, ${disk.realPath}`;
    throw invalid('same-member', message, 'Give each member a dataDir of its own.');
  }
  const nested = [...others.map((other) => other.disk), move && current].find(
    (other) =>
      other &&
      other.folderId !== disk.folderId &&
      (liesIn(disk.realPath, other.realPath) || liesIn(other.realPath, disk.realPath)),
  );
  if (!nested) return;
  const message = `${member.dataDir} on ${host} overlaps the data directory ${nested.realPath}`;
  throw refusal('foreign-data', message, `Give ${name} a dataDir outside it.`);
}

/** A move retires the old folder, and gives all that is in the new one to etcd's user. */
function checkMove({ name, host, move, disk, walDisk, declared }: MemberInstance): void {
  if (!move || !declared || move.holds === 'the same folder') return;
  if (declared.strayEntry !== undefined) {
    const message = `${move.dataDir} on ${host} holds files that are not etcd's, such as ${declared.strayEntry}`;
    throw refusal('foreign-data', message, `Move them away, or give ${name} a dataDir of its own.`);
  }
  if (disk && walDisk && liesIn(walDisk.realPath, disk.realPath)) {
    const message = `the wal-dir of ${name} on ${host} leads into its data directory, ${disk.realPath}`;
    throw refusal('foreign-data', message, 'Apply another wal-dir first, and change dataDir afterwards.');
  }
}

interface Problem {
  message: string;
  hint: string;
}

/** A stopped copy that has left the file is no trouble: it is set aside once the member is seen to serve. */
export function cloneProblem(
  facts: Facts,
  { copyOf, name, host, dataDir, declared, process }: MemberInstance,
): Problem | undefined {
  if (copyOf === undefined) return undefined;
  const original = facts.nodes.find(({ id }) => id === copyOf);
  if (!declared && !process) return undefined;
  const where = original ? `${original.name}, in ${original.dataDir} on ${original.host}` : copyOf;
  return {
    message: `${dataDir} on ${host} is a clone: it has the member ID of ${where}`,
    hint: `Stop etcd on ${host} and move ${dataDir} away; ${name} then joins as a new member. If that copy is the one that ran last, move the other away instead.`,
  };
}

/** Nothing goes on while it is unclear which folder has a member's latest writes. */
export function checkDataIsCurrent(facts: Facts): void {
  for (const node of facts.nodes.filter((own) => entryOf(facts, own))) {
    const problem = node.outdated && outdatedProblem(node, node.outdated);
    if (problem) throw refusal('outdated-data', problem.message, problem.hint);
  }
}

export function outdatedProblem({ name, host, dataDir }: MemberInstance, { cause, other }: Outdated): Problem {
  const useOther = `Set its dataDir to ${other}, or move that folder away if its writes are not wanted.`;
  switch (cause) {
    case 'not-in-use':
      return {
        message: `${name} does not run on the data that is in ${dataDir} on ${host}: a link, a mount or its service was changed under it`,
        hint: 'Leave it running, and run `quorate snapshot save`. Then undo that change, or set its dataDir to the folder that it has open.',
      };
    case 'edited':
      return {
        message: `the service of ${name} on ${host} was changed by hand to use ${other}, which may be newer than ${dataDir}`,
        hint: `Set its dataDir to ${other}, or undo that change.`,
      };
    case 'newer':
      return { message: `${other} on ${host} has newer data of ${name} than ${dataDir}`, hint: useOther };
    case 'diverged':
      return {
        message: `${dataDir} and ${other} on ${host} are copies of the data of ${name}, and each has writes that the other lacks`,
        hint: 'Move the one that is not wanted away, and name the other as its dataDir.',
      };
  }
}

/** For the commands that replace or delete data, and so have to be sure which folder is meant. */
export function checkNoMove(facts: Facts): void {
  const node = facts.nodes.find(({ move }) => move);
  if (!node?.move) return;
  throw refusal(
    'unapplied',
    `the file gives ${node.name} the data directory ${node.move.dataDir}, and its service still uses ${node.dataDir}`,
    `Run \`quorate apply\` first, or set its dataDir back to ${node.dataDir}.`,
  );
}

/** Whatever the command, a member never starts on an older copy of its data, nor on a bare mount point. */
export function whyNotThisData(steps: Step[], facts: Facts): string | undefined {
  const reasons = steps
    .flatMap((step) => kindOf(step).impacts(step, facts))
    .map((impact) => {
      if (impact.type !== 'opens-data') return undefined;
      const { node, moving } = impact;
      const { outdated, move, name } = node;
      if (outdated && entryOf(facts, node)) return outdatedProblem(node, outdated).message;
      return move && isAtDestination(node) && !moving
        ? `the data of ${name} is in ${move.dataDir} now, where \`quorate apply\` takes it up`
        : missingMountOf(node)?.message;
    });
  return reasons.find(Boolean);
}
