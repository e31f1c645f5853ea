import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { NEWER, REGISTRY, useKubernetes } from '../test/support/kubernetes.js';
import { output } from '../test/support/run.js';
import { compare, timed } from './measure.js';

const cluster = useKubernetes(3);
const { lab, workspace } = cluster;
const file = cluster.file(1, {
  controlPlane: { ctl01: lab.address(1) },
  workers: { cmp01: lab.address(2), cmp02: lab.address(3) },
});

/** Both start from hosts that are bare but for etcd. */
async function onEtcd(work: () => Promise<unknown>) {
  for (const i of [1, 2, 3]) await lab.reset(i).then(() => cluster.offerDebian(i));
  await cluster.apply({ ...file, kubernetes: undefined });
  await workspace.shell('rm -rf etcd');
  await workspace.ok('certs', 'issue', 'api', '--out', 'etcd');
  for (const name of ['ca.crt', 'api.crt', 'api.key'])
    await lab.on(1, `mkdir -p /root/etcd; cat >/root/etcd/${name}`, readFileSync(workspace.path('etcd', name), 'utf8'));
  return timed(work);
}

test('create Kubernetes', { timeout: 1_800_000 }, async () => {
  const script = () =>
    output(join(import.meta.dirname, 'script/kubernetes.sh'), [
      NEWER,
      REGISTRY,
      ...[1, 2, 3].map((i) => lab.address(i)),
    ]);
  await compare(
    'kubernetes',
    () => onEtcd(script),
    () => onEtcd(() => cluster.apply(file)),
  );
});
