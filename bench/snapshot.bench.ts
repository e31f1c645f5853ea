import { statSync } from 'node:fs';
import { test } from 'vitest';
import { etcdProgram, VERSIONS } from '../test/support/builds.js';
import { Client } from '../test/support/client.js';
import { useLab } from '../test/support/lab.js';
import { output } from '../test/support/run.js';
import { useWorkspace } from '../test/support/workspace.js';
import { compare, record, timed, withPeak } from './measure.js';

const lab = useLab(1);
const workspace = useWorkspace();

test('a database of 1 GB', async () => {
  workspace.write(lab.spec(1));
  await workspace.ok('apply', '--yes');
  const connection = await workspace.connection();
  const client = new Client(connection.endpoints[0], connection);
  const value = 'x'.repeat(1e6);
  for (let i = 0; i < 1000; i++) await client.put(`big/${i}`, value, 60_000);
  client.close();

  const env = await workspace.etcdctlEnv();
  const etcdctl = () =>
    output(etcdProgram(VERSIONS.v35, 'etcdctl'), ['snapshot', 'save', workspace.path('theirs.db')], { env });
  await compare(
    'snapshot',
    () => timed(etcdctl),
    () => timed(() => workspace.ok('snapshot', 'save', 'ours.db')),
  );
  record('memory-save', 'quorate', (await withPeak(workspace, 'snapshot', 'save', 'ours.db')).peakMb);
  record('memory-restore', 'quorate', (await withPeak(workspace, 'snapshot', 'restore', 'ours.db', '--yes')).peakMb);
  record('snapshot-size', 'quorate', statSync(workspace.path('ours.db')).size / 1e6);
});
