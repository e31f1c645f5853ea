import type { World } from '../../src/apply/world.js';
import { snapshotName } from '../../src/model/backups.js';
import type { Facts } from '../../src/model/facts.js';
import { nodeById } from '../../src/model/queries.js';
import type { Settings } from '../../src/model/settings.js';
import { afterMove, recordAfterStart } from '../../src/model/transitions.js';
import type { Spec } from '../../src/spec/types.js';
import type { Step, StepOf } from '../../src/steps/step.js';
import { failure } from '../../src/util/errors.js';
import { DEAF_OPTION, FATAL_OPTION } from './files.js';
import { leafOf, look, NOW, slotOn } from './look.js';
import { type Model, minorOf, type Slot } from './model.js';

/** A promise to users has been broken. */
export class Violation extends Error {}

/** kill -9. */
export class Killed extends Error {}

export interface Fate {
  /** How many steps the run lives for. */
  killAfter?: number;
  /** Called before each look, with the number of looks so far. */
  beforeLook?: (looks: number) => void;
}

const refused = (message: string) => failure('etcd-refused', message, '');

/** Carries steps out on the model, and checks the promises after each. */
export class SimulatedWorld implements World {
  steps = 0;
  violation?: Violation;
  private looks = 0;
  private newCa?: string;

  constructor(
    private readonly model: Model,
    private readonly spec: Spec,
    private readonly log: string[],
    private readonly fate: Fate = {},
  ) {}

  async observe() {
    this.live();
    this.fate.beforeLook?.(this.looks++);
    this.model.settle();
    this.checkOneCluster();
    // The cluster's version follows its members' a little later, so sometimes a look comes first.
    if (this.model.counter % 2 === 0) this.model.monitorVersions();
    return look(this.model, this.spec);
  }

  async fetch() {}
  async lock() {}
  async sleep() {}

  async perform(step: Step, facts: Facts) {
    this.live();
    this.steps++;
    const { model } = this;
    const [serving, voters] = [model.serving.length, model.raft?.entries.filter(({ learner }) => !learner).length ?? 0];
    this.log.push(`  ${step.action} ${step.member ?? step.host}`);
    const deaf = () => model.slots.filter(({ process }) => process && DEAF_OPTION in process.settings.options).length;
    const deafBefore = deaf();
    this.carryOut(step, facts);
    const after = model.serving.length;
    const unavoidable =
      voters <= 2 && ['restart', 'move-data', 'hand-back', 'update-member', 'add-member'].includes(step.action);
    if (serving > deafBefore && after === 0 && !unavoidable)
      this.violate(`${step.action} of ${step.member} cost the quorum`);
    if (after > 0 && after < serving - 1 && model.dropped.length === 0)
      this.violate(`${step.action} of ${step.member} took out ${serving - after} voters`);
    if (deafBefore > 0 && deaf() > deafBefore && step.action === 'restart' && after < serving)
      this.violate(`the run went on to ${step.member} from a member that takes no writes`);
    this.checkOneCluster();
  }

  private live() {
    if (this.steps >= (this.fate.killAfter ?? Number.POSITIVE_INFINITY)) throw new Killed();
  }

  private violate(message: string): never {
    this.violation ??= new Violation(message);
    throw this.violation;
  }

  private checkOneCluster() {
    if (this.model.raft && Object.values(this.model.clusters).at(-1) !== this.model.raft)
      this.violate('a second cluster formed');
  }

  private carryOut(step: Step, facts: Facts) {
    const { model } = this;
    switch (step.action) {
      case 'wait':
        model.settle();
        if (step.nodes.filter((node) => model.serves(this.slot(facts, node))).length >= step.need) return;
        throw failure('member-failed', 'it did not come up', '');
      case 'wait-version':
        model.monitorVersions();
        if (model.raft?.minor === minorOf(step.series)) return;
        throw failure('cluster-version', 'the version did not change', '');
      case 'downgrade':
        return Object.assign(this.raft(), { downgradeTo: step.series });
      case 'add-member':
      case 'promote-member':
      case 'update-member':
      case 'remove-member':
        return this.reconfigure(step);
      case 'store-roster':
        return Object.assign(model.host(step.machine), { roster: step.roster });
      case 'store-ca': {
        this.newCa ??= `ca-${++model.counter}`;
        const signer = step.authority?.signer === 'new' ? this.newCa : step.authority?.signer;
        return Object.assign(model.host(step.machine), { authority: step.authority && { ...step.authority, signer } });
      }
      case 'release-host':
        return Object.assign(model.host(step.machine), { programs: {}, roster: undefined, authority: undefined });
      default:
        return this.onSlot(step, facts);
    }
  }

  private slot(facts: Facts, id: string): Slot {
    return this.slotAt(nodeById(facts, id));
  }

  private slotAt({ host, dataDir }: { host: string; dataDir: string }): Slot {
    const slot = slotOn(this.model.host(host), dataDir);
    if (!slot.host.slots.includes(slot)) slot.host.slots.push(slot);
    return slot;
  }

  private onSlot(step: Extract<Step, { node: string }>, facts: Facts) {
    const [node, slot] = [nodeById(facts, step.node), this.slot(facts, step.node)];
    const { programs } = slot.host;
    const { program = '', version = '' } = node.declared?.offer ?? {};
    switch (step.action) {
      case 'prepare':
        slot.record ??= { name: node.name, dataDir: node.dataDir };
        return;
      case 'install':
        return Object.assign(programs, { [program]: version });
      case 'certificate': {
        const issuer = 'issuer' in step.origin ? step.origin.issuer : '';
        const held = this.model.hosts.flatMap(({ authority }) => [authority?.signer, authority?.retiring]);
        if (![...held, 'own-ca'].includes(issuer)) this.violate(`nobody has the key of ${issuer}`);
        return Object.assign(slot.leaves, {
          [step.path]: leafOf(String(++this.model.counter), issuer, step.commonName, step.names),
        });
      }
      case 'start':
      case 'restart':
      case 'rehearse':
        return this.start(step, facts, slot);
      case 'hand-back':
        if (!slot.retired) this.violate(`${step.member} has no old service to go back to`);
        Object.assign(slot, {
          unit: slot.retired,
          retired: undefined,
          record: { name: node.name, dataDir: node.dataDir },
        });
        return this.model.launch(slot);
      case 'mend':
        return Object.assign(slot.unit ?? {}, { enabled: true });
      case 'stop':
        return Object.assign(slot, { process: undefined, unit: slot.unit && { ...slot.unit, enabled: false } });
      case 'commit':
        if (slot.record?.good && step.record.good) slot.leaves = stillShown(slot.leaves, step.record.good);
        if (step.record.spare) programs[step.record.spare] ??= programs[step.record.good?.program ?? ''] as string;
        return Object.assign(slot, { record: step.record, unit: slot.unit && { ...slot.unit, bootstrap: undefined } });
      case 'snapshot':
        if (!this.model.serves(slot)) throw refused('no snapshot without a member');
        return slot.host.snapshots.push(snapshotName(step.before, NOW));
      case 'uninstall':
        return Object.assign(slot, {
          process: undefined,
          unit: undefined,
          record: undefined,
          leaves: slotOn(slot.host, '').leaves,
        });
      case 'set-aside':
        if (this.model.entryOf(slot)?.started && !this.model.isOutdated(slot))
          this.violate(`the data of the member ${step.member} was set aside`);
        return Object.assign(slot, { data: undefined, writes: undefined });
      case 'move-data':
        return this.move(step, facts, slot);
      case 'delete-data':
        return this.violate('data was deleted unasked');
    }
  }

  private move({ node, to, start }: StepOf<'move-data'>, facts: Facts, from: Slot) {
    const { record, settings, leaves } = afterMove(nodeById(facts, node), to);
    const slot = this.slotAt({ host: from.host.name, dataDir: to.dataDir });
    const { data, writes = 0 } = ['current data', 'the only copy'].includes(to.holds) ? slot : from;
    if (writes < Math.max(from.writes ?? 0, slot.data ? (slot.writes ?? 0) : 0) && from.data)
      this.violate(`${from.host.name} moved an older copy of its data`);
    Object.assign(slot, { data, writes, record, leaves });
    from.host.slots = from.host.slots.filter((other) => other !== from);
    if (!start || !settings) return;
    slot.unit = { settings, bootstrap: record?.bootstrap, enabled: true };
    this.model.launch(slot);
  }

  private start(step: StepOf<'start' | 'restart' | 'rehearse'>, facts: Facts, slot: Slot) {
    const { model } = this;
    const { settings } = step;
    const [before, version] = [
      (slot.unit?.foreign ? slot.unit.settings : slot.record?.good)?.version,
      slot.host.programs[settings.program] ?? settings.version,
    ];
    if (slot.host.slots.some((other) => other !== slot && other.unit))
      this.violate(`${step.member} overwrote another member's unit`);
    if (minorOf(version) > (model.raft?.minor ?? 9) + 1) this.violate(`${step.member} skipped a minor version`);
    const precedent = model.slots.some(
      ({ process, record }) => process?.version === version || record?.current?.version === version,
    );
    const saved = model.hosts.some(({ snapshots }) => snapshots.some((name) => name.includes(version)));
    if (before && before !== version && slot.data && !precedent && !saved)
      this.violate(`${step.member} changed its version without a snapshot`);
    if (model.isOutdated(slot)) this.violate(`${step.member} started on an older copy of its data`);
    if (slot.unit?.foreign) slot.retired = slot.unit;
    slot.record = recordAfterStart(nodeById(facts, step.node), step);
    slot.unit = { settings, bootstrap: slot.record.bootstrap, enabled: step.action !== 'rehearse' };
    if (step.action !== 'rehearse') return model.launch(slot);
    if (FATAL_OPTION in settings.options) throw failure('member-failed', 'it could not join', '');
  }

  private raft() {
    if (!this.model.raft || this.model.serving.length === 0) throw refused('no quorum');
    return this.model.raft;
  }

  /** etcd's own strict-reconfig-check is left out for removals, so that only Quorate's rule protects them. */
  private reconfigure(step: Extract<Step, { peerUrl: string }>) {
    const { model } = this;
    const raft = this.raft();
    const entry = raft.entries.find(({ peerUrls }) => peerUrls[0] === step.peerUrl);
    const holders = model.slots.filter((each) => entry && model.entryOf(each) === entry);
    const slot = holders.find(({ process }) => process) ?? holders[0];
    if (step.action === 'add-member' && !entry) {
      if (model.serving.length < raft.entries.length) throw refused('unhealthy cluster, or too many learners');
      raft.entries.push(
        model.newEntry(
          step.peerUrl,
          step.learner && model.serving.every(({ process }) => minorOf(process?.version ?? '') > 3),
        ),
      );
    }
    if (!entry) return;
    if (step.action === 'promote-member') {
      if (!slot || !model.serves(slot)) throw refused('the learner is not in sync');
      entry.learner = false;
    }
    if (step.action === 'update-member') {
      if (entry.learner) this.violate('MemberUpdate turns a learner into a voter');
      if (raft.entries.some(({ peerUrls }) => peerUrls[0] === step.newPeerUrl)) throw refused('the URL exists');
      entry.peerUrls = [step.newPeerUrl];
    }
    if (
      step.action === 'remove-member' &&
      slot?.host.unmounted &&
      this.spec.etcd.members.some(({ host, dataDir }) => host.name === slot.host.name && dataDir === slot.dataDir) &&
      slot.host.up &&
      slot.record
    )
      this.violate(`${step.member} was removed for a disk that is not mounted`);
    if (step.action === 'remove-member') raft.entries = raft.entries.filter((other) => other !== entry);
  }
}

/** The administrator's certificate goes with the member's own. */
function stillShown(leaves: Slot['leaves'], { folder, peer, client }: Settings): Slot['leaves'] {
  const shown = [peer, client].map(({ tls }) => tls.mode !== 'none' && tls.pair?.cert);
  const stays = (path: string) => !path.startsWith(folder) || shown.includes(path.replace('/admin.', '/client.'));
  return Object.fromEntries(Object.entries(leaves).filter(([path]) => stays(path)));
}
