import { expect, test } from 'vitest';
import type { Service } from '../../src/model/service.js';
import { systemd } from '../../src/runtimes/systemd.js';

function unitWith(changes: Partial<Service>, directives = {}): string[] {
  const plain = { name: 'etcd', folder: '/etc/x', description: 'etcd', program: '/bin/etcd', user: 'etcd' };
  const service = { ...plain, args: [], env: {}, environmentFile: '/etc/x/env', writable: [], ...changes };
  const [file] = systemd.definition(service, { type: 'systemd', env: {}, after: [], directives });
  return file?.content.split('\n') ?? [];
}

test.each([
  ['--a=/plain,[::1]:2', '--a=/plain,[::1]:2'],
  ['a b', '"a b"'],
  [';', '";"'],
  [`'"`, `"'\\""`],
  ['$HOME $$', '"$$HOME $$$$"'],
  ['100%n', '"100%%n"'],
  ['end\\', '"end\\\\"'],
  ['a\nUser=root\t', '"a\\x0aUser=root\\x09"'],
])('the argument %j is spelt %s', (argument, spelt) => {
  expect(unitWith({ args: [argument] })).toContain(`  ${spelt}`);
});

test('outside a command, $ is no special character', () => {
  const unit = unitWith({ env: { A: '$b %c' }, writable: ['/a $b'] });
  expect(unit).toEqual(expect.arrayContaining(['Environment="A=$b %%c"', 'ReadWritePaths="/a $b"']));
});

test('a directive replaces the default', () => {
  expect(unitWith({}, { LimitNOFILE: '9' }).filter((line) => line.startsWith('LimitNOFILE'))).toEqual([
    'LimitNOFILE=9',
  ]);
});

test('data under /tmp is not hidden from the service', () => {
  expect(unitWith({ writable: ['/tmp/data'] })).toContain('PrivateTmp=no');
  expect(unitWith({ writable: ['/srv/tmp'] })).toContain('PrivateTmp=yes');
});
