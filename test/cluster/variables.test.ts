import { expect, test } from 'vitest';
import { BOOTSTRAP_VARIABLES, INFLUENTIAL_VARIABLES } from '../../src/catalog/environment.js';
import { etcdProgram, VERSIONS } from '../support/builds.js';
import { run } from '../support/run.js';

test.each([VERSIONS.v34, VERSIONS.v35])('no flag of etcd %s can come from the host', async (version) => {
  const { stdout, stderr } = await run(etcdProgram(version, 'etcd'), ['--help']);
  const flags = [...`${stdout}${stderr}`.matchAll(/^ +--([a-z][\w-]+)/gm)].map(([, flag = '']) => flag);
  const variables = flags.map((flag) => `ETCD_${flag.toUpperCase().replaceAll('-', '_')}`);
  expect(variables).toContain('ETCD_SNAPSHOT_COUNT');
  expect(variables.filter((name) => ![...INFLUENTIAL_VARIABLES, ...BOOTSTRAP_VARIABLES].includes(name))).toEqual([]);
});
