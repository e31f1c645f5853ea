import { posix } from 'node:path';
import { needsGuard } from '../../catalog/flaws.js';
import { atLeast, seriesOf } from '../../catalog/version.js';
import { stagingOf, walDirOf } from '../../etcd/data-dir.js';
import { reasonFromLog } from '../../etcd/log.js';
import { runPrivately } from '../../etcd/private-run.js';
import { fileInput } from '../../host/input.js';
import { settingsIn } from '../../model/cluster.js';
import type { Restoring } from '../../model/record.js';
import { type Settings, urlOf } from '../../model/settings.js';
import { recordAfterSwap } from '../../model/transitions.js';
import { canBumpRevision } from '../../plan/disaster/restore.js';
import { findTool, requireRoom } from '../../render/etcdctl.js';
import type { StepOf } from '../../steps/step.js';
import { failure } from '../../util/errors.js';
import { lines, type Script, sh } from '../../util/shell.js';
import { MINUTE } from '../../util/time.js';
import { asideName, noteAside, setContentsAside, setDataAside } from './aside.js';
import { type Context, siteOf } from './context.js';
import { commitApplied } from './forced-start.js';
import { storeRecord } from './records.js';
import { removal } from './service.js';

const LONG_SCRIPT = 120 * MINUTE;

export async function unpack(step: StepOf<'unpack'>, context: Context): Promise<void> {
  const { node, machine, host } = siteOf(context, step);
  const { snapshot, restoring } = step;
  const { dataDir, name, declared, record } = node;
  if (!declared || !record) throw new Error(`${name} was not prepared for the restore`);
  const { program, version } = declared.offer;
  const staging = stagingOf(node);
  const peerUrl = urlOf(step.settings.peer);
  const flagsFor = (folder: string, cluster: Restoring['cluster']): string[] => [
    `--name=${name}`,
    `--data-dir=${staging}/${folder}`,
    `--initial-cluster=${cluster.map((member) => `${member.name}=${member.peerUrl}`).join()}`,
    `--initial-cluster-token=${restoring.token}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    ...(snapshot.unhashed ? ['--skip-hash-check'] : []),
  ];
  const ready = lines(
    findTool(atLeast(version, '3.5') ? 'etcdutl' : 'etcdctl', program, declared.offer),
    sh`[ -d ${dataDir} ] || { mkdir -p ${posix.dirname(dataDir)}; mkdir -m 700 ${dataDir}; }; rm -rf ${staging}`,
    // The snapshot, its unpacked copy, and a first segment of the log.
    requireRoom(dataDir, Math.ceil(snapshot.size / 512) + 128 * 1024),
  );
  // On its own, so that a host without room says so before the upload and not after.
  await host.run(ready, { purpose: 'make room for the snapshot' });
  const script = lines(
    ready,
    sh`umask 077; staging=${staging}; trap 'rm -rf "$staging"' EXIT; mkdir "$staging"
cat >"$staging/snapshot.db"
snapshot() { env -i PATH="$PATH" ETCDCTL_API=3 "$tool" snapshot "$@" "$staging/snapshot.db"; }
set --`,
    canBumpRevision(version) &&
      sh`bump=$((${restoring.revision} - $(snapshot status -w json | sed -n 's/.*"revision":\([0-9]*\).*/\1/p')))
[ "$bump" -gt 0 ] || bump=1
set -- --bump-revision="$bump" --mark-compacted`,
    // etcd's tools unpack much that etcd itself refuses. The trial is a cluster of one, so it calls nobody.
    sh`snapshot restore ${flagsFor('trial', [{ name, peerUrl }])} "$@" >&2
${runPrivately({ ...step.settings, dataDir: `${staging}/trial` })} 2>"$staging/log" || {
  echo ${UNFIT} "$(${PRINT_VERSION})"; cat "$staging/log"; exit 0
}
rm -rf "$staging/trial" "$staging/log"
snapshot restore ${flagsFor('data', restoring.cluster)} "$@" >&2
rm "$staging/snapshot.db"; sync; trap - EXIT; umask 022`,
    storeRecord(machine.layout, { ...record, restoring: { ...restoring, unpacked: true } }),
  );
  const input = fileInput(snapshot.path, snapshot.size);
  const output = await host.run(script, { purpose: 'unpack the snapshot', input, timeoutMs: LONG_SCRIPT });
  const [unfit, origin, log = ''] = new RegExp(`^${UNFIT} ?(.*)\\n([^]*)`, 'm').exec(output) ?? [];
  if (!unfit) return;
  const other = origin && origin !== seriesOf(version);
  throw failure(
    'snapshot-unfit',
    `etcd ${version} does not start on this snapshot${origin ? ` of etcd ${origin}` : ''} on ${node.host}: ${reasonFromLog(log) ?? 'it gave no reason'}`,
    `No member was stopped for it. ${other ? `Set etcd.version to a release of ${origin}, or use` : 'Use'} another snapshot.`,
  );
}

const UNFIT = 'does-not-start';

/** Only from 3.6 do the tools tell a snapshot's version. It also follows its key in the file, among older copies. */
const PRINT_VERSION = sh`{ snapshot status -w json 2>/dev/null | grep -o '"version":"3\.[0-9]*' ||
  LC_ALL=C grep -aoE '(cluster|storage)Version3\.[0-9]+' "$staging/snapshot.db"; } | grep -o '3\.[0-9]*' | sort | tail -n 1`;

export async function swapData(step: StepOf<'swap-data'>, context: Context): Promise<void> {
  const { node, machine, host } = siteOf(context, step);
  const [staging, aside] = [stagingOf(node), asideName(context)];
  const walDir = node.settings?.options['wal-dir'];
  const script = lines(
    // The record is about to forget the service, which may have another name or runtime from now on.
    node.defined && removal(node),
    // Where the unpacked data is gone, a run that was killed has moved it into place already.
    sh`if [ -d ${staging}/data/member ]; then`,
    walDir !== undefined && setContentsAside(walDir, aside),
    setDataAside(node.dataDir, aside),
    sh`mv ${staging}/data/member ${node.dataDir}/member; sync; fi`,
    storeRecord(machine.layout, recordAfterSwap(node, step)),
    sh`rm -rf ${staging}`,
  );
  noteAside(
    context,
    await host.run(script, { purpose: 'put the restored data in place', timeoutMs: 10 * MINUTE }),
    `the old data of ${node.name} is now in`,
  );
}

/** A copy of the data, and the next segment of its log. */
function roomForCopy(settings: Settings): Script {
  const { dataDir, options } = settings;
  const folders = [`${dataDir}/member`, ...('wal-dir' in options ? [`${walDirOf(settings)}/`] : [])];
  return requireRoom(dataDir, sh`$(($(du -skc ${folders} | tail -n 1 | cut -f 1) + 64 * 1024))`);
}

export async function checkRoom(step: StepOf<'check-room'>, context: Context): Promise<void> {
  const { node, host } = siteOf(context, step);
  await host.run(roomForCopy(settingsIn(node)), { purpose: `make room for a copy of the data of ${node.name}` });
}

/** The flag is given to one private run, so no definition ever has it. */
export async function forceCluster(step: StepOf<'force-cluster'>, context: Context): Promise<void> {
  const { node, host } = siteOf(context, step);
  const { settings } = step;
  const { dataDir, options } = settings;
  const copy = `${dataDir}/${asideName(context)}`;
  const script = lines(
    sh`copy=${copy}; trap 'rm -rf "$copy"' EXIT; mkdir -m 700 "$copy"; cp -pR ${dataDir}/member "$copy/"`,
    'wal-dir' in options && sh`mkdir -p "$copy/member/wal"; cp -p ${walDirOf(settings)}/*.wal "$copy/member/wal/"`,
    sh`sync; trap - EXIT; printf '%s\n' "$copy"`,
  );
  noteAside(
    context,
    await host.run(script, { purpose: `copy the data of ${node.name}`, timeoutMs: LONG_SCRIPT }),
    `a copy of the data of ${node.name} is in`,
  );
  if (needsGuard(settings.version, 'forced-start-drops-entries')) await commitApplied(host, settings, context.note);
  await host.run(runPrivately(settings, ['--force-new-cluster']), {
    purpose: `make ${node.name} a cluster of one`,
    timeoutMs: LONG_SCRIPT,
  });
}
