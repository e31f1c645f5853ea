import { refusal } from '../util/errors.js';
import { sh } from '../util/shell.js';
import type { Runtime } from './runtime.js';

function refuse(): never {
  throw refusal('external', 'Quorate does not run this etcd', 'Use whatever does.');
}

/** A service that is somebody else's. It has no definition of ours, and cannot be controlled. */
export const external: Runtime = {
  namesAreShared: false,
  paths: () => [],
  definition: () => [],
  inspect: () => Promise.resolve({ enabled: false, crashed: false }),
  enable: refuse,
  restart: refuse,
  stop: refuse,
  remove: refuse,
  logs: () => sh`:`,
};
