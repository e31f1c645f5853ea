import { expect, test } from 'vitest';
import { useLab } from '../support/lab.js';
import { filesWrittenBy, recordScripts, shellcheck } from '../support/shellcheck.js';
import { useWorkspace } from '../support/workspace.js';

const lab = useLab(2);
const workspace = useWorkspace();

test("ShellCheck passes on all that hosts are sent in a cluster's life", async () => {
  const sent = recordScripts(workspace);
  const apply = (file) => {
    workspace.write(file);
    return workspace.ok('apply', '--yes');
  };

  await apply(
    lab.spec(1, {
      backup: { every: '1h', after: ['cp', '{file}', '/srv'] },
      proxies: { edge: { host: lab.address(1), port: 3379, service: 'edge' } },
      clients: { app: lab.address(2) },
    }),
  );
  const dataDir = "/srv/etcd's data";
  await apply(lab.spec(1, { dataDir }));
  await apply(lab.spec(2, { dataDir, options: { 'wal-dir': '/srv/wal' } }));
  await workspace.ok('snapshot', 'save', 'saved.db');
  await lab.crash(2);
  await workspace.ok('recover', '--from', 'etcd01', '--lost', 'etcd02', '--yes');
  await lab.reset(2);
  await workspace.ok('snapshot', 'restore', 'saved.db', '--yes');
  await workspace.quorate('doctor');
  await workspace.ok('logs', 'etcd01');
  await workspace.ok('destroy', '--delete-data', '--yes');

  const scripts = sent();
  for (const sign of ['systemctl', 'force-new-cluster', 'snapshot restore', 'grpc-proxy'])
    expect(scripts.join('\n')).toContain(sign);
  expect(scripts.flatMap(filesWrittenBy).join('\n')).toContain('snapshot save');
  expect(await shellcheck(workspace, scripts)).toEqual([]);
});
