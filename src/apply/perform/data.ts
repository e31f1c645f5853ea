import { posix } from 'node:path';
import { ETCD_PARTS, stagingOf } from '../../etcd/data-dir.js';
import { readerOf } from '../../host/reader.js';
import { runWhileWriting } from '../../host/watched.js';
import { dissentOf } from '../../model/agreement.js';
import { snapshotName } from '../../model/backups.js';
import { settingsIn } from '../../model/cluster.js';
import { votingNodes } from '../../model/queries.js';
import { snapshotsFolder } from '../../model/record.js';
import { REPLACE_DISSENTER } from '../../plan/disaster/dissent.js';
import { copyAsSnapshot, findTool, localEtcdctl, saveSnapshot } from '../../render/etcdctl.js';
import type { StepOf } from '../../steps/step.js';
import { union } from '../../util/data.js';
import { failure, refusal } from '../../util/errors.js';
import { lines, type Script, sh } from '../../util/shell.js';
import { MINUTE } from '../../util/time.js';
import { agreementIn } from './agreement.js';
import { asideName, noteAside, setContentsAside } from './aside.js';
import { type Context, type Place, siteOf } from './context.js';

export async function setAside(step: StepOf<'set-aside'>, context: Context): Promise<void> {
  const { node, host } = siteOf(context, step);
  const { dataDir } = node;
  const name = asideName(context);
  // A mount point or a link cannot be renamed away, so its contents move into a folder within it.
  const script = sh`if [ ! -L ${dataDir} ] && mv ${dataDir} ${dataDir}.${name} 2>/dev/null; then
  printf '%s\n' ${dataDir}.${name}
else
  ${setContentsAside(dataDir, name)}
fi`;
  const moved = await host.run(script, { purpose: `set ${dataDir} aside` });
  context.note(`the old data of ${node.name} is now in ${moved.slice(0, -1)}`);
}

export async function deleteData(step: StepOf<'delete-data'>, context: Context): Promise<void> {
  const { node, host } = siteOf(context, step);
  const walDir = node.settings?.options['wal-dir'];
  const script = lines(
    walDir !== undefined && sh`rm -f ${walDir}/*.wal ${walDir}/*.tmp; rmdir ${walDir} 2>/dev/null || :`,
    // Only what etcd and Quorate put there.
    sh`rm -rf ${ETCD_PARTS.map((name) => `${node.dataDir}/${name}`)} ${stagingOf(node)}
rmdir ${node.dataDir} 2>/dev/null || :`,
    ...union([node.dataDir, ...(node.record?.movedFrom ?? [])]).map(
      (dataDir) => sh`ls -d ${dataDir}/aside-* ${dataDir}.aside-* 2>/dev/null || :`,
    ),
  );
  const kept = await host.run(script, { purpose: `delete ${node.dataDir}`, timeoutMs: 10 * MINUTE });
  noteAside(context, kept, 'data that was set aside earlier stays in');
}

export async function snapshot(step: StepOf<'snapshot'>, context: Context): Promise<void> {
  const place = siteOf(context, step.stopped ? step : await agreedSource(step, context));
  const { node, machine, host } = place;
  const folder = snapshotsFolder(machine.layout);
  const draft = `${folder}/draft`;
  const saving = step.stopped ? copyAsSnapshot(folder, node) : await liveSnapshot(place, folder);
  const writing = { purpose: 'save a snapshot', folder, stallMs: 30 * MINUTE };
  await runWhileWriting(host, lines(sh`draft=${draft}`, saving), writing, context.note);
  // Named only now: its age is read from its name, and a slow one must not be stale on arrival.
  const path = `${folder}/${snapshotName(step.before, Date.now())}`;
  await host.run(sh`mv ${draft} ${path}`, { purpose: 'keep the snapshot' });
  context.note(`the snapshot is ${path}`);
}

/** The step's member, unless a majority has other data. */
async function agreedSource(step: StepOf<'snapshot'>, context: Context): Promise<{ node: string }> {
  const agreement = await agreementIn(context);
  if (!agreement.differing.includes(step.member)) return step;
  const other = votingNodes(context.facts).find(({ name }) => agreement.agreeing.includes(name));
  if (!other) throw refusal('data-differs', `no snapshot was saved: ${dissentOf(agreement)}`, REPLACE_DISSENTER);
  context.note(`${dissentOf(agreement)}, so the snapshot is taken on ${other.host}`);
  return { node: other.id };
}

async function liveSnapshot({ node, host }: Place, folder: string): Promise<Script> {
  const settings = settingsIn(node);
  const etcdctl = findTool('etcdctl', settings.program, node.declared?.offer);
  if (!(await readerOf(host).ask(lines(etcdctl, sh`echo found`)))) {
    throw failure(
      'no-etcdctl',
      `${node.host} has no etcdctl, which saves the snapshot that comes before this change`,
      `Put etcdctl in ${posix.dirname(node.declared?.offer.program ?? settings.program)} there, and apply again.`,
    );
  }
  return lines(etcdctl, saveSnapshot(localEtcdctl(settings, node.declared?.member.client.tls), folder, settings));
}
