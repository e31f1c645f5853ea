import type { Endpoint } from '../../etcd/dial.js';
import type { Host } from '../../host/host.js';
import type { Addons } from '../../kubernetes/addons.js';
import type { KeyLocker } from '../../kubernetes/keys.js';
import type { Facts, Machine, Node, Site } from '../../observe/facts.js';
import type { Vault } from '../../observe/vault.js';
import type { Keyring } from '../../pki/keyring.js';
import type { OnNode, Step, StepOf } from '../../plan/step.js';
import { machineOf, nodeById } from '../../plan/view.js';
import type { Spec } from '../../spec/types.js';
import type { Note } from '../world.js';

/** What a step has to work with. */
export interface Context {
  spec: Spec;
  facts: Facts;
  keyring: Keyring;
  vault: Vault;
  locker: KeyLocker;
  addons?: Addons;
  note: Note;
  /** Runs scripts only while the lock holds. */
  host(machine: Site): Host;
  endpoint(node: Node): Promise<Endpoint>;
  /** Throws if the lock may be gone. For changes that go to etcd, and not through a host's shell. */
  checkLock(): void;
}

export type Performers<Action extends Step['action']> = {
  [Own in Action]: (step: StepOf<Own>, context: Context) => Promise<void>;
};

export interface Place {
  node: Node;
  machine: Machine;
  host: Host;
}

export function siteOf(context: Context, step: Pick<OnNode, 'node'>): Place {
  const node = nodeById(context.facts, step.node);
  const machine = machineOf(context.facts, node);
  return { node, machine, host: context.host(machine) };
}

export { settingsIn } from '../../observe/cluster.js';
