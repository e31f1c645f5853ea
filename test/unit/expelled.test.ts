import { expect, test } from 'vitest';
import { isExpelled } from '../../src/model/cluster.js';

const machines = [
  // A lost host has seen more revisions, in an earlier era.
  { roster: { revision: 90, entries: [{ id: 'a1' }] } },
  {
    roster: {
      revision: 2,
      era: 5,
      restore: 'token',
      expelled: ['a1'],
      lost: ['gone'],
      hosts: [{ member: 'gone', host: 'h1' }],
      entries: [{ id: 'b2' }],
    },
  },
];

test.each([
  ['one that was struck off by its ID', 'any', 'a1', {}, true],
  ['a recorded one with a lost name', 'gone', 'a2', { clusterId: 'old' }, true],
  ["a stranger's data under a lost name", 'gone', 'f0', undefined, false],
  ['a restored member renamed to a lost name', 'gone', 'b1', { clusterId: 'new', restoredBy: 'token' }, false],
  ['a later member renamed to a lost name', 'gone', 'b2', { clusterId: 'new' }, false],
])('after a restore: %s', (_, name, memberId, record, expected) => {
  expect(isExpelled(machines, { name, host: 'h1', data: { memberId }, record })).toBe(expected);
});

test("another cluster's member is not expelled for having a lost one's name", () => {
  const node = { name: 'gone', host: 'h9', data: { memberId: 'f1' }, record: { clusterId: 'theirs' } };
  expect(isExpelled(machines, node)).toBe(false);
});
