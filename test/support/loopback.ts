import { randomInt } from 'node:crypto';
import { membersOf, type Numbers, type Section, specOf } from './spec.js';

// Go's spare threads spin whenever a program wakes, and etcd wakes all the time.
const runtime = { type: 'process', env: { GOMAXPROCS: 1 } };

/** Addresses and ports for one cluster on this machine, apart from those of every other test. */
export function loopback() {
  const subnet = `127.${randomInt(1, 255)}.${randomInt(1, 255)}`;
  // Below the ports that Linux gives to outgoing connections.
  const clientPort = 2 * randomInt(10_000, 16_000);
  const peerPort = clientPort + 1;
  const address = (i: number) => `${subnet}.${i}`;
  const members = (numbers: Numbers) => membersOf(numbers, (i) => ({ host: 'localhost', address: address(i) }));
  const spec = (numbers: Numbers, etcd: Section = {}) =>
    specOf(members(numbers), { runtime, clientPort, peerPort, ...etcd });
  return { address, clientPort, peerPort, members, spec };
}
