import { posix } from 'node:path';
import { stagingOf, walDirOf } from '../../etcd/data-dir.js';
import { findTool, requireRoom } from '../../etcd/etcdctl.js';
import { archEnvironment } from '../../etcd/service.js';
import { urlOf } from '../../etcd/settings.js';
import { atLeast } from '../../etcd/version.js';
import { fileInput } from '../../host/input.js';
import { lines, type Script, sh } from '../../host/shell.js';
import { recordAfterSwap } from '../../plan/launch.js';
import { canBumpRevision } from '../../plan/restore.js';
import type { StepOf } from '../../plan/step.js';
import { MINUTE } from '../../time.js';
import { asideName, noteAside, setContentsAside } from './aside.js';
import { type Context, siteOf } from './context.js';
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
  const flags = [
    `--name=${name}`,
    `--data-dir=${staging}/data`,
    `--initial-cluster=${restoring.cluster.map((member) => `${member.name}=${member.peerUrl}`).join()}`,
    `--initial-cluster-token=${restoring.token}`,
    `--initial-advertise-peer-urls=${restoring.cluster.find((member) => member.name === name)?.peerUrl}`,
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
    sh`snapshot restore ${flags} "$@" >&2
rm "$staging/snapshot.db"; sync; trap - EXIT; umask 022`,
    storeRecord(machine.layout, { ...record, restoring: { ...restoring, unpacked: true } }),
  );
  const input = fileInput(snapshot.path, snapshot.size);
  await host.run(script, { purpose: 'unpack the snapshot', input, timeoutMs: LONG_SCRIPT });
}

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
    setContentsAside(node.dataDir, aside),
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

/** etcd runs once with the flag, by hand and on sockets that nobody else can reach, so no definition ever has it. */
export async function forceCluster(step: StepOf<'force-cluster'>, context: Context): Promise<void> {
  const { node, host } = siteOf(context, step);
  const { settings } = step;
  const { dataDir, options } = settings;
  const copy = `${dataDir}/${asideName(context)}`;
  const kept = ['wal-dir', 'quota-backend-bytes', 'next-cluster-version-compatible'].filter((name) => name in options);
  const flags = [
    '--force-new-cluster',
    `--name=${settings.name}`,
    `--data-dir=${dataDir}`,
    '--listen-peer-urls=unix://peer:1',
    '--listen-client-urls=unix://client:1',
    `--initial-advertise-peer-urls=${urlOf(settings.peer)}`,
    `--advertise-client-urls=${urlOf(settings.client)}`,
    ...kept.map((name) => `--${name}=${options[name]}`),
  ];
  const variables = Object.entries(archEnvironment(settings.version)).map((pair) => pair.join('='));
  const script = lines(
    sh`copy=${copy}; trap 'rm -rf "$copy"' EXIT; mkdir -m 700 "$copy"; cp -pR ${dataDir}/member "$copy/"`,
    'wal-dir' in options && sh`mkdir -p "$copy/member/wal"; cp -p ${walDirOf(settings)}/*.wal "$copy/member/wal/"`,
    sh`sync; printf '%s\n' "$copy"; scratch=$(mktemp -d); cd "$scratch"
trap 'kill "$pid" 2>/dev/null || :; wait; rm -rf "$scratch"' EXIT
env -i ${variables} ${settings.program} ${flags} >log 2>&1 &
pid=$!`,
    AWAIT_READY,
  );
  noteAside(
    context,
    await host.run(script, { purpose: `make ${node.name} a cluster of one`, timeoutMs: LONG_SCRIPT }),
    `a copy of the data of ${node.name} is in`,
  );
}

const AWAIT_READY: Script = sh`ticks=0
until grep -q 'ready to serve client requests' log; do
  ticks=$((ticks + 1))
  kill -0 "$pid" 2>/dev/null && [ $ticks -lt 6000 ] || { tail -n 3 log >&2; exit 1; }
  sleep 0.1
done`;
