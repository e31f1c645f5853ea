import { makeDataDir } from '../../etcd/data-dir.js';
import { runWhileWriting } from '../../host/watched.js';
import { settingsIn } from '../../model/cluster.js';
import { recordPath } from '../../model/record.js';
import { afterMove } from '../../model/transitions.js';
import { requireRoom } from '../../render/etcdctl.js';
import { onNode } from '../../steps/place.js';
import type { StepOf } from '../../steps/step.js';
import { lines, type Script, sh } from '../../util/shell.js';
import { MINUTE } from '../../util/time.js';
import { asideName, noteAside, setDataAside } from './aside.js';
import { type Context, siteOf } from './context.js';
import { storeRecord } from './records.js';
import { launchScript, removal } from './service.js';

const NOT_RETIRED = 'quorate-not-retired';

/**
 * One script, which goes on even if the run is killed. The service is removed first and the old folder is retired only
 * once the new one is whole and recorded, so whenever the power fails, nothing can start on the wrong copy.
 */
export async function moveData(step: StepOf<'move-data'>, context: Context): Promise<void> {
  const { node, machine, host } = siteOf(context, step);
  const { to, start } = step;
  const moved = afterMove(node, to);
  const aside = asideName(context);
  const script = lines(
    (node.defined || node.process) && removal(node),
    to.holds === 'no newer data' && copyData(node.dataDir, to.dataDir, aside),
    sh`rm -rf ${to.folder}; [ ! -d ${node.folder} ] || cp -pR ${node.folder} ${to.folder}`,
    moved.record && storeRecord(machine.layout, moved.record),
    // A disk that has turned read-only may be why the member moves.
    to.holds !== 'the same folder' && sh`(${setDataAside(node.dataDir, aside)}) || echo ${NOT_RETIRED}`,
    sh`rm -f ${recordPath(machine.layout, node.dataDir)}; rm -rf ${node.folder}`,
    start && launchScript(moved, { ...onNode(moved), action: 'start', settings: settingsIn(moved) }, context),
  );
  const writing = { purpose: `move the data of ${node.name}`, folder: to.dataDir, stallMs: 60 * MINUTE };
  const said = await runWhileWriting(host, script, writing, context.note);
  noteAside(context, said, `a copy that ${node.name} no longer uses is now in`);
  if (said.includes(NOT_RETIRED))
    context.note(`${node.dataDir} cannot be changed, so it keeps a copy that ${node.name} no longer uses`);
}

/**
 * A copy of the stopped member is used as it is: the operator's, or the one that was retired just before a rollback, for
 * which there may be no room twice. One with a link in it may be the original under another name.
 */
function copyData(from: string, to: string, aside: string): Script {
  return sh`is_copy() { diff -rq ${from}/member "$1/member" >/dev/null 2>&1 && [ -z "$(find "$1/member" -type l)" ]; }
if ! is_copy ${to}; then (
${makeDataDir(to)}
draft=${to}/aside-moving; rm -rf "$draft"; trap 'rm -rf "$draft"' EXIT
copy=$draft
for retired in ${to}/aside-*; do if is_copy "$retired"; then copy=$retired; fi; done
if [ "$copy" = "$draft" ]; then
  (${requireRoom(to, sh`$(du -sk ${from}/member/ | cut -f1)`)}) || {
    for retired in ${to}/aside-*; do [ ! -d "$retired" ] || echo "An older copy takes room there: $retired" >&2; done
    exit 1
  }
  mkdir -m 700 "$draft"
  for part in member fixtures; do [ ! -d ${from}/$part ] || cp -pRH ${from}/$part "$draft/"; done
  sync
fi
${setDataAside(to, aside)}
mv "$copy"/* ${to}/; rmdir "$copy" || :; sync
) fi`;
}
