import { expect, test } from 'vitest';
import { diagnose, dropIn } from '../../src/host/diagnose.js';
import { LoginGate, type Pass } from '../../src/host/login-gate.js';

const HOST = { name: 'db1', privileged: true, ssh: { sudo: true } };
const PROXY_ENDED =
  'kex_exchange_identification: Connection closed by remote host\nConnection closed by UNKNOWN port 65535';

test.each([
  ["sudo: I'm sorry ops. I'm afraid I can't do that", 'sudo was refused'],
  ['Sorry, user ops may not run sh on db1.', 'sudo was refused'],
  ["sudo-rs: Sorry, user ops is not allowed to execute '/bin/sh' as root on db1.", 'sudo was refused'],
  ['sudo-rs: interactive authentication is required', 'sudo wants a password'],
  ['sudo-rs: Authentication failed, try again.', 'sudo did not accept the password'],
])('sudo-rs says: %s', (said, meaning) => {
  expect(diagnose(HOST, said)).toMatchObject({ code: 'sudo', message: `cannot use db1: ${meaning}` });
});

test.each([
  ['Connection closed by 192.0.2.1 port 22', 'dropped'],
  [`${PROXY_ENDED}\nConnection reset by 192.0.2.1 port 22`, 'dropped'],
  [PROXY_ENDED, 'unexplained'],
  [`${PROXY_ENDED}\nops@jump: Permission denied (publickey).`, undefined],
  [`${PROXY_ENDED}\nchannel 0: open failed: connect failed: No route to host`, undefined],
  [`${PROXY_ENDED}\nssh: connect to host jump port 22: Connection refused`, undefined],
  [
    'Your account has expired; please contact your system administrator.\nConnection closed by 192.0.2.1 port 22',
    undefined,
  ],
])('a login that ends in %j is %s', (said, kind) => {
  expect(dropIn(said)).toBe(kind);
});

test('logins through a jump host take turns, fewer after a drop, and direct ones never wait', async () => {
  const gate = new LoginGate();
  const passes: Pass[] = [];
  for (let i = 0; i < 50; i++) void Promise.resolve(gate.enter(async () => 'jump')).then((pass) => passes.push(pass));
  const admitted = () => new Promise(setImmediate).then(() => passes.length);
  expect(await admitted()).toBe(8);
  expect(await gate.enter(async () => undefined)).toMatchObject({ alone: true });
  passes.shift()?.leave('in');
  expect(await admitted()).toBe(8);
  for (const pass of passes.splice(0)) pass.leave('dropped');
  expect(await admitted()).toBe(1);
});
