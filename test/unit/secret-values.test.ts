import { expect, onTestFinished, test, vi } from 'vitest';
import { SecretValues } from '../../src/observe/secret-values.js';
import { parseSpec } from '../../src/spec/load.js';

const FILE = `name: prod
etcd:
  version: 3.5.30
  members: { a: 192.0.2.1 }
  keys: { /token: { env: TOKEN } }
`;

test('a variable is refused if Node has replaced bytes in it that were not UTF-8', async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const [values, spec] = [new SecretValues(), parseSpec(FILE, 'quorate.yaml')];
  vi.stubEnv('TOKEN', 'café');
  await values.fill(spec);
  expect(values.value('/token')).toEqual(Buffer.from('café'));
  vi.stubEnv('TOKEN', Buffer.from('café', 'latin1').toString());
  await expect(values.fill(spec)).rejects.toThrow('the variable TOKEN is not UTF-8');
});
