import { optionsOf, quotaOf } from '../../catalog/options/in-force.js';
import { isNearlyFull } from '../../catalog/store-limits.js';
import type { Snapshot } from '../../model/backups.js';
import type { Facts } from '../../model/facts.js';
import { describeLink } from '../../model/links.js';
import { type DeclaredNode, declaredNodes } from '../../model/queries.js';
import type { Spec } from '../../spec/types.js';
import { refusal } from '../../util/errors.js';
import { formatBytes } from '../../util/units.js';
import { checkFolderIsItsOwn } from '../checks/copies.js';
import { lastingLinkTo, OPEN_THE_PORT } from '../checks/links.js';
import { checkFolders, checkNoTwin } from '../checks/ownership.js';

/** What would keep the restored members from serving. Cloned or outdated data would not, since it is replaced. */
export function checkHeirs(spec: Spec, all: Facts, snapshot: Snapshot, lost: string[]): void {
  const facts = { ...all, nodes: all.nodes.filter(({ name }) => !lost.includes(name)) };
  const heirs = declaredNodes(facts);
  checkFolders(spec, facts);
  for (const heir of heirs) {
    checkNoTwin(facts, heir);
    checkFolderIsItsOwn(facts, heir);
    checkQuota(heir, snapshot);
    const link = lastingLinkTo(facts, heir, heirs, heir.declared.member);
    if (link) throw refusal('no-link', describeLink(link), link.side === 'peer' ? OPEN_THE_PORT : 'Open that port.');
  }
}

/** A nearly full cluster may have its own snapshot back, so only a lowered quota has to leave room to spare. */
function checkQuota({ name, declared, settings }: DeclaredNode, { size }: Snapshot): void {
  const wanted = { options: optionsOf(declared.member) };
  const quota = quotaOf(wanted);
  const lowered = settings !== undefined && !isNearlyFull(settings, size);
  if (!isNearlyFull(wanted, size) || (size < quota && !lowered)) return;
  throw refusal(
    'quota',
    `a quota of ${formatBytes(quota)} leaves ${name} no room for the snapshot, which has ${formatBytes(size)}`,
    'Raise the option quota-backend-bytes, and restore again.',
  );
}
