import type { Snapshot } from '../model/backups.js';
import type { Part } from '../model/binary.js';
import type { HostComponent } from '../model/component.js';
import type { Move } from '../model/facts.js';
import type { Account } from '../model/host.js';
import type { Predecessor } from '../model/predecessor.js';
import type { Authority, MemberRecord, Restoring, Roster } from '../model/record.js';
import type { Bootstrap, Settings } from '../model/settings.js';
import type { KeyPairPaths, SourceSpec } from '../spec/types.js';
import type { KubeStep } from './kubernetes/step.js';
import type { OnEntry, OnMachine, OnNode, Placed } from './place.js';
import type { StoreStep } from './store-steps.js';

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
  | (OnMachine & { action: 'equip'; component: HostComponent; restart: boolean })
  | (OnMachine & { action: 'unequip'; id: string; title: string })
  | (OnMachine & { action: 'remove-sources'; sources: SourceSpec['type'][] })
  /** Removes the binaries; with `forget` also the roster and the CA. */
  | (OnMachine & { action: 'release-host'; forget: boolean });

export type StepOf<Action extends Step['action']> = Step & { action: Action };
