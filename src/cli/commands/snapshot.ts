import { resolve } from 'node:path';
import { agreementIn } from '../../apply/perform/agreement.js';
import { readSnapshots } from '../../backup/on-hosts.js';
import {
  BadSnapshot,
  saveSnapshotFile,
  streamSnapshot,
  verifySnapshot,
  whyNotReplace,
} from '../../backup/snapshot-file.js';
import { defaultBackupDir } from '../../catalog/layout.js';
import { EtcdClient } from '../../etcd/client.js';
import type { Endpoint } from '../../etcd/dial.js';
import { HostPool } from '../../host/pool.js';
import { readerOf } from '../../host/reader.js';
import { dissentOf } from '../../model/agreement.js';
import type { Snapshot } from '../../model/backups.js';
import { settingsIn } from '../../model/cluster.js';
import type { Agreement, Facts, MemberInstance } from '../../model/facts.js';
import { absentMembers, declaredNodes, followersFirst, machineOf, votingNodes } from '../../model/queries.js';
import { snapshotsFolder } from '../../model/record.js';
import { NEW_CA } from '../../model/settings.js';
import { RealWorld } from '../../operations/real-world.js';
import { readExport } from '../../pki/export.js';
import { checkCreated } from '../../plan/checks/ownership.js';
import { restore as restoration } from '../../plan/disaster/restore.js';
import { checkMemberNames } from '../../plan/members/start-stop.js';
import { listed, uniqueBy } from '../../util/data.js';
import { failure, messageOf, QuorateError, refusal } from '../../util/errors.js';
import { MINUTE } from '../../util/time.js';
import { formatBytes } from '../../util/units.js';
import { execute } from '../execute.js';
import { type Globals, readSpec } from '../globals.js';
import { interruption } from '../interruption.js';
import { showListing } from '../listing.js';
import { Meter } from '../meter.js';
import { printJson, show, tell, warn } from '../output.js';
import { isPiped } from '../piped.js';

export async function save(globals: Globals, file: string, { from }: { from?: string }): Promise<void> {
  const spec = await readSpec(globals);
  checkMemberNames(spec, from === undefined ? [] : [from]);
  const piped = isPiped(globals, file);
  const obstacle = piped ? undefined : await whyNotReplace(resolve(file));
  if (obstacle) {
    const hint = 'Only a snapshot is replaced. Name another file, or - for standard output.';
    throw refusal('not-a-snapshot', `${file} is there already, and ${obstacle}`, hint);
  }
  const saved = await RealWorld.use(
    spec,
    async (world) => {
      const facts = await world.observe();
      checkCreated(spec, facts);
      const endpoint = (own: MemberInstance): Promise<Endpoint> =>
        world.observer.endpoint(own, machineOf(facts, own), settingsIn(own));
      const node = from === undefined ? sourceOf(facts, await agreementIn({ facts, endpoint })) : named(facts, from);
      const [meter, interrupted] = [new Meter(`saving from ${node.name}`), new AbortController()];
      interruption(interrupted, () => {});
      const options = { onProgress: meter.show, signal: interrupted.signal, size: node.status?.dbSize ?? 0 };
      const snapshot = await EtcdClient.use(await endpoint(node), MINUTE, (client) =>
        piped ? streamSnapshot(client, process.stdout, options) : saveSnapshotFile(client, resolve(file), options),
      )
        .catch((error: unknown) => {
          throw failure(
            'snapshot-failed',
            `could not save ${piped ? 'the snapshot' : file}: ${messageOf(error)}`,
            `${piped ? 'Discard what was written' : 'No file was written or replaced'}. Mend the cause and try again.`,
          );
        })
        .finally(() => meter.close());
      return { ...snapshot, member: node.name };
    },
    new HostPool({ bulk: true }),
  );
  if (piped) tell(`Saved ${summaryOf(saved)}.`);
  else if (globals.json) printJson(saved);
  else show(`Saved ${file}: ${summaryOf(saved)}.`);
}

/** Only data that a majority agrees on. Where no majority answers, the member that has most is the best there is. */
function sourceOf(facts: Facts, agreement: Agreement): MemberInstance {
  const { agreeing, differing, majority } = agreement;
  if (differing.length > 0 && !majority) {
    const hint = 'See `quorate doctor`. `--from MEMBER` saves the data of one member, right or wrong.';
    throw refusal('data-differs', `no snapshot was saved: ${dissentOf(agreement)}`, hint);
  }
  const candidates = votingNodes(facts).filter(
    ({ name, status }) => status && (agreeing.length === 0 || agreeing.includes(name)),
  );
  const [healthy] = followersFirst(candidates.filter((node) => node.healthy));
  const source = healthy ?? candidates.sort((a, b) => (b.status?.raftIndex ?? 0) - (a.status?.raftIndex ?? 0))[0];
  if (!source) throw failure('no-member', 'no member answers', 'See `quorate status`.');
  if (differing.length > 0)
    warn([`Saving from ${source.name}, since ${dissentOf(agreement)}. See \`quorate doctor\`.`]);
  if (!healthy) warn([`The cluster has no quorum, so ${source.name} may lack the latest writes.`]);
  else if (!majority) warn([`The data of ${source.name} could not be compared with that of a majority.`]);
  return source;
}

/** A member that is split off is as good as any here. */
function named({ nodes }: Facts, from: string): MemberInstance {
  const node = nodes.find(({ name, status }) => name === from && status);
  if (!node) throw failure('no-member', `${from} does not answer`, 'See `quorate status`.');
  return node;
}

function summaryOf({ size, sha256 }: Snapshot): string {
  return `${formatBytes(size)}, SHA-256 ${sha256}`;
}

function checked(file: string, kind: 'failed' | 'refused'): Promise<Snapshot> {
  return verifySnapshot(resolve(file)).catch((error: unknown) => {
    if (!(error instanceof BadSnapshot)) throw error;
    throw new QuorateError(
      kind,
      'bad-snapshot',
      error.message,
      'Use another; `quorate snapshot list` shows those on the hosts.',
    );
  });
}

export async function verify({ json }: Globals, file: string): Promise<void> {
  const snapshot = await checked(file, 'failed');
  if (json) printJson(snapshot);
  else show(`${file} is whole: ${summaryOf(snapshot)}.`);
}

export async function list(globals: Globals): Promise<void> {
  const spec = await readSpec(globals);
  const [snapshots, absent] = await RealWorld.use(spec, async (world) => {
    const facts = await world.observer.observe({ filesOnly: true });
    const found = declaredNodes(facts).map(async (node) => {
      const { host, layout } = machineOf(facts, node);
      const reader = readerOf(world.hosts.get(host));
      const dir = node.declared.member.backup?.dir ?? defaultBackupDir(spec.name);
      const [backups, safeguards] = await Promise.all([
        // Under any member's name, since this one may have had another.
        readSnapshots(reader, `${dir}/${spec.name}-`, true),
        readSnapshots(reader, `${snapshotsFolder(layout)}/`, true),
      ]);
      return [...backups, ...safeguards].map((snapshot) => ({ member: node.name, host: node.host, ...snapshot }));
    });
    const all = uniqueBy((await Promise.all(found)).flat(), ({ host, path }) => `${host}:${path}`).sort(
      (a, b) => a.time - b.time,
    );
    return [
      all.map((snapshot) => ({ ...snapshot, time: new Date(snapshot.time).toISOString() })),
      absentMembers(facts),
    ] as const;
  });
  const rows = snapshots.map(({ time, size, host, path }) => [
    time.replace('.000', ''),
    formatBytes(size),
    `${host}:${path}`,
  ]);
  showListing(globals, 'snapshots', { items: snapshots, head: ['TIME', 'SIZE', 'FILE'], rows, absent });
}

export async function restore(
  globals: Globals,
  file: string,
  { certs, newCa, lost = [] }: { certs?: string; newCa?: boolean; lost?: string[] },
): Promise<void> {
  const spec = await readSpec(globals);
  checkMemberNames(spec, lost);
  const exported = certs === undefined ? undefined : await readExport(certs);
  const snapshot = await checked(file, 'refused');
  await execute(globals, spec, ({ keyring, kubernetesKeyring }) => {
    const fresh = newCa ? NEW_CA : undefined;
    const signer = exported?.etcd ? keyring.addSigner(exported.etcd) : fresh;
    const id = exported?.kubernetes ? kubernetesKeyring.add(exported.kubernetes) : fresh;
    return restoration({
      snapshot,
      signer,
      kubernetes: id ? { id, footprint: exported?.kubernetes?.footprint } : undefined,
      lost,
    });
  });
  if (!process.exitCode)
    tell(
      `Next, run \`quorate apply\`${lost.length > 0 ? ` once ${listed(lost)} can be reached or replaced` : ', which brings the rest in line with the file'}.`,
    );
}
