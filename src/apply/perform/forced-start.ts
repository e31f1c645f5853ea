// What force-new-cluster leaves undone in older releases.
import { readAppliedIndex } from '../../etcd/applied-index.js';
import { EtcdClient } from '../../etcd/client.js';
import { walDirOf } from '../../etcd/data-dir.js';
import { readWalEnd, stateFrame } from '../../etcd/wal.js';
import type { Host } from '../../host/host.js';
import { readerOf } from '../../host/reader.js';
import type { Settings } from '../../model/settings.js';
import type { StepOf } from '../../steps/step.js';
import { sh } from '../../util/shell.js';
import { MINUTE, SECOND } from '../../util/time.js';
import type { Note } from '../world.js';
import { type Context, siteOf } from './context.js';
import { tryEachVoter } from './voters.js';

const CHUNK_SIZE = 2 * 1024 * 1024;

async function* chunksOn(host: Host, path: string): AsyncGenerator<Buffer> {
  for (let at = 0; ; at++) {
    const script = sh`dd if=${path} bs=${CHUNK_SIZE} skip=${at} count=1 2>/dev/null | base64`;
    const chunk = Buffer.from(await host.run(script, { purpose: `read ${path}`, timeoutMs: 5 * MINUTE }), 'base64');
    yield chunk;
    if (chunk.length < CHUNK_SIZE) return;
  }
}

/**
 * etcd does not flush its log for a commit alone, so after a crash the database is ahead of what the log calls
 * committed. A forced start would drop those entries, and members that join later would never get writes that this one
 * has. Later releases raise the commit index to the database's first, and so does this.
 */
export async function commitApplied(host: Host, settings: Settings, note: Note): Promise<void> {
  const [reader, folder] = [readerOf(host), walDirOf(settings)];
  const [applied, names] = await Promise.all([
    readAppliedIndex(reader, settings.dataDir),
    reader.ask(sh`ls ${folder}/`),
  ]);
  const [segment, firstIndex = ''] = [...names.matchAll(/^[\da-f]{16}-([\da-f]{16})\.wal$/gm)].at(-1) ?? [];
  // etcd itself will say what is wrong with such data.
  if (applied === undefined || !segment) return;
  const path = `${folder}/${segment}`;
  const end = await readWalEnd(chunksOn(host, path));
  if (!end?.state) {
    note(`the log of ${settings.name} ends in a torn record: run \`quorate doctor\` once other members have joined`);
    return;
  }
  const commit = Math.min(applied, end.lastIndex ?? Number.parseInt(firstIndex, 16) - 1);
  if (commit <= end.state.commit) return;
  const octal = [...stateFrame({ ...end.state, commit }, end.crc)].map((byte) => `\\${byte.toString(8)}`).join('');
  await host.run(sh`printf ${octal} | dd of=${path} bs=1 seek=${end.offset} conv=notrunc; sync`, {
    purpose: `write to ${path}`,
    timeoutMs: 10 * MINUTE,
  });
  note(`the log of ${settings.name} is now committed up to ${commit}, as its database is, and not ${end.state.commit}`);
}

export function dropLearners(step: StepOf<'drop-learners'>, context: Context): Promise<void> {
  const { node } = siteOf(context, step);
  const attempts = { purpose: 'remove the old learners', forMs: 30 * SECOND, everyMs: 100 };
  return tryEachVoter([node], attempts, async () =>
    EtcdClient.use(await context.endpoint(node), 15 * SECOND, async (client) => {
      for (const { id, peerUrls } of (await client.members()).filter(({ learner }) => learner)) {
        context.checkLock();
        await client.removeMember(id);
        context.note(`removed the learner at ${peerUrls.join()}, which etcd had kept`);
      }
    }),
  );
}
