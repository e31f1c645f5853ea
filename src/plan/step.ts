import type { Predecessor } from '../adopt/types.js';
import type { Bootstrap, Settings } from '../etcd/settings.js';
import type { Snapshot } from '../etcd/snapshot-file.js';
import type { Account } from '../host/accounts.js';
import type { KubeStep } from '../kubernetes/plan/step.js';
import type { Facts, Move } from '../observe/facts.js';
import type { Kit } from '../observe/kit.js';
import type { Authority, MemberRecord, Restoring, Roster } from '../observe/record.js';
import type { Part } from '../sources/source.js';
import type { KeyPairPaths, SourceSpec, Spec } from '../spec/types.js';
import type { StoreStep } from './store-steps.js';
import type { Allowance } from './types.js';

/** Every step says where it happens, and to whom, in the file's own names. */
export interface Placed {
  host: string;
  member?: string;
}

export interface OnNode extends Placed {
  member: string;
  node: string;
}

export interface OnMachine extends Placed {
  machine: string;
}

/** A change to etcd's list of members. The entry's ID, and who is asked, are looked up when it runs. */
export interface OnEntry extends Placed {
  member: string;
  peerUrl: string;
}

/** Where a certificate comes from: one of our CAs, or the operator's files on the host. */
export type Origin = { issuer: string } | { copy: KeyPairPaths };

export type Step =
  | StoreStep
  | KubeStep
  /** Claims the data directory in the record, and creates the service's user. */
  | (OnNode & { action: 'prepare'; restoring?: Restoring })
  | (OnNode & { action: 'install'; part?: Part })
  | (OnNode & {
      action: 'certificate';
      path: string;
      origin: Origin;
      commonName: string;
      names: string[];
      reader?: Account;
    })
  /** Sets the service up and (re)starts it. `restart` is for one that runs. */
  | (OnNode & { action: 'start' | 'restart'; settings: Settings; bootstrap?: Bootstrap })
  /** Undoes a takeover: removes our service, and starts the old one. */
  | (OnNode & { action: 'hand-back'; predecessor: Predecessor })
  /** Starts a joiner before it is a member, to see it fail for that reason and no other. */
  | (OnNode & { action: 'rehearse'; settings: Settings; bootstrap: Bootstrap })
  /** Puts back what a running service needs, without touching its process. */
  | (OnNode & { action: 'mend' })
  | (OnNode & { action: 'stop' })
  /** The health gate: passes once `need` of the nodes serve. */
  | (Placed & { action: 'wait'; nodes: string[]; need: number })
  /** Notes that the running settings work. */
  | (OnNode & { action: 'commit'; record: MemberRecord })
  /** `discards` is for data that may hold writes which the cluster lacks. */
  | (OnNode & { action: 'set-aside'; discards?: boolean })
  /** Of a member that is `stopped`, it is made from the database file. */
  | (OnNode & { action: 'snapshot'; before: string; stopped?: boolean })
  /** Stops the member, takes its current data to another folder, and retires the old one. */
  | (OnNode & { action: 'move-data'; to: Move; start: boolean })
  /** Removes the service; with `forget` also its certificates and record. */
  | (OnNode & { action: 'uninstall'; forget: boolean })
  | (OnNode & { action: 'delete-data' })
  /** Turns a snapshot into a member's data, beside the data that it has, once a trial copy has started with `settings`. */
  | (OnNode & { action: 'unpack'; snapshot: Snapshot; restoring: Restoring; settings: Settings })
  | (OnNode & { action: 'swap-data'; settings: Settings; bootstrap: Bootstrap })
  /** Fails unless the member's disk can hold a copy of its data. */
  | (OnNode & { action: 'check-room' })
  /** Copies a stopped member's data, and then drops every other member from it. */
  | (OnNode & { action: 'force-cluster'; settings: Settings })
  | (OnNode & { action: 'defragment' })
  /** `as-needed` drops the oldest history, and only as much as clearing the space alarm takes. */
  | (Placed & { action: 'compact'; extent: 'all' | 'as-needed' })
  | (Placed & { action: 'disarm' | 'prove-write' })
  | (OnEntry & { action: 'add-member'; learner: boolean })
  | (OnEntry & { action: 'promote-member' })
  | (OnEntry & { action: 'update-member'; newPeerUrl: string })
  | (OnEntry & { action: 'remove-member' })
  /** Starts a downgrade of the whole cluster to a minor version, or without one calls it off. */
  | (Placed & { action: 'downgrade'; series?: string })
  | (Placed & { action: 'wait-version'; series: string })
  | (OnMachine & { action: 'store-roster'; roster: Roster })
  /** Without an authority, deletes the host's copy. */
  | (OnMachine & { action: 'store-ca'; authority?: Authority })
  /** Sets up a client, a proxy or a host's tools, and takes away what an earlier version of it had. */
  | (OnMachine & { action: 'equip'; kit: Kit; restart: boolean })
  | (OnMachine & { action: 'unequip'; id: string; title: string })
  | (OnMachine & { action: 'remove-sources'; sources: SourceSpec['type'][] })
  /** Removes the binaries; with `forget` also the roster and the CA. */
  | (OnMachine & { action: 'release-host'; forget: boolean });

export type StepOf<Action extends Step['action']> = Step & { action: Action };

/** What is done between two looks at the world. */
export interface Change {
  /** One stage after the other. Within a stage, hosts work side by side and each takes its steps in order. */
  stages: Step[][];
  /** What to do if a member that this change starts does not come up. */
  undo?: Step[][];
  /** Why it cannot be made yet. Later planners then get their turn. */
  blockedBy?: string;
}

/** Yields the changes that could come next, best first. Only one is made before the planners are asked again. */
export type Planner = (spec: Spec, facts: Facts) => Iterable<Change>;

/** What a command wants. */
export interface Goal {
  /** Throws where the facts rule the goal out. */
  check(spec: Spec, facts: Facts): void;
  planners: Planner[];
  warnings?(spec: Spec, facts: Facts): string[];
  /** Set for the commands whose very purpose is to take the cluster down. */
  outageIntended?: boolean;
  /** The members that it concerns, if not all. */
  members?: string[];
  /** Set where proxies and clients do not come into it. */
  membersOnly?: boolean;
  /** Set where keys and auth do, which takes the file's secrets and a read of every key. */
  readsStore?: boolean;
  /** Set where Kubernetes does, which takes a look at every node. */
  readsKubernetes?: boolean;
}

/** A goal that depends on how things stood when the command was given. */
export type Intent = (spec: Spec, initial: Facts, allow?: readonly Allowance[]) => Goal;

/** One planner out of several whose changes are single stages that do not depend on each other. */
export function together(...planners: Planner[]): Planner {
  return function* (spec: Spec, facts: Facts): Iterable<Change> {
    const changes = planners.flatMap((planner) => [...planner(spec, facts)]);
    const steps = changes.flatMap((change) => (change.blockedBy ? [] : change.stages.flat()));
    if (steps.length > 0) yield { stages: [steps] };
    yield* changes.filter((change) => change.blockedBy);
  };
}

/** A change of one stage, or none if there is nothing to do. */
export function changeOf(steps: Step[], blockedBy?: string): Change[] {
  return steps.length > 0 ? [{ stages: [steps], blockedBy }] : [];
}
