import { carryOut, preview } from '../../src/operations/command.js';
import { converge } from '../../src/plan/converge.js';
import type { Intent } from '../../src/plan/goal.js';
import type { Rule } from '../../src/plan/quorum.js';
import { rotateAuthority } from '../../src/plan/tls/rotate.js';
import { QuorateError } from '../../src/util/errors.js';
import { DEAF_OPTION, edit, FATAL_OPTION, type File, HOSTS, randomFile, specOf } from './files.js';
import { slotOn } from './look.js';
import { bareHost, Model, peerUrlOf } from './model.js';
import { Random } from './random.js';
import { type Fate, Killed, SimulatedWorld, Violation } from './world.js';

/** How a run ended: `converged`, `blocked`, `killed`, or the code of its error. */
export type Ending = string;

/** An operator at work on one model. */
export class Story {
  readonly log: string[] = [];
  stepsOfLastRun = 0;

  constructor(
    readonly model = new Model(),
    private readonly rule?: Rule,
  ) {}

  async run(file: File, fate: Fate = {}, intent: Intent = converge): Promise<Ending> {
    const spec = specOf(file);
    const world = new SimulatedWorld(this.model, spec, this.log, fate);
    this.log.push(`${intent === converge ? 'apply' : 'rotate'} ${JSON.stringify(file)}`);
    const ending = await carryOut(world, spec, intent, { allow: ['remove', 'adopt'], rule: this.rule }).then(
      ({ blocked }) => (blocked.length > 0 ? 'blocked' : 'converged'),
      (error) => {
        if (error instanceof Killed) return 'killed';
        if (!(error instanceof QuorateError)) throw error;
        this.log.push(`  ${error.message}`);
        if (error.kind === 'refused' && world.steps > 0) throw new Violation('a refusal came after a change');
        return error.message.includes('Rolling back failed') && world.steps >= (fate.killAfter ?? Number.NaN)
          ? 'killed'
          : error.code;
      },
    );
    if (world.violation) throw world.violation;
    this.stepsOfLastRun = world.steps;
    this.log.push(`  => ${ending}`);
    return ending;
  }

  /** Applies as an operator would, who is told to look at a changed plan and run again. */
  async finish(file: File): Promise<Ending> {
    const first = await this.run(file);
    const ending = first === 'plan-changed' ? await this.run(file) : first;
    if (ending === 'converged') await this.checkConverged(file);
    return ending;
  }

  /** Compares the model itself with the file, and asks for one more plan. */
  private async checkConverged(file: File) {
    const { model } = this;
    const spec = specOf(file);
    const { steps } = await preview(new SimulatedWorld(model, spec, this.log), spec, converge, {});
    if (steps.length > 0) throw new Violation(`a converged cluster plans to ${steps[0]?.summary}`);
    for (const { name, host, dataDir, peer, client, extraOptions } of spec.etcd.members.filter(
      ({ state }) => state === 'running',
    )) {
      const slot = model.host(host.name).slots.find((each) => each.dataDir === dataDir);
      const settings = slot?.process?.settings;
      const mode = ({ type }: { type: string }) => (type === 'none' || type === 'auto' ? type : 'verified');
      const found = settings && [
        settings.name,
        slot.process?.version,
        settings.peer.port,
        settings.peer.tls.mode,
        settings.client.tls.mode,
        settings.options,
      ];
      const wanted = [name, file.version, peer.port, mode(peer.tls), mode(client.tls), extraOptions];
      const listed =
        settings && model.entryOf(slot)?.peerUrls[0] === peerUrlOf(settings) && model.serving.includes(slot);
      const parked = file.members.some(({ stopped }) => stopped) && model.serving.length === 0;
      if (!parked && (!listed || JSON.stringify(found) !== JSON.stringify(wanted)))
        throw new Violation(`${name} is not as the file says`);
    }
    if ((model.raft?.entries.length ?? 0) > file.members.length)
      throw new Violation('a member that left the file is still listed');
  }
}

/** Refusals that the model's files and faults can earn. */
const REFUSALS = ['unsafe', 'upgrade-path', 'downgrade', 'quorum-lost', 'ca-missing', 'cloned-data'];

/** One random history. Gives how its last run ended, or throws with the whole story. */
export async function tell(seed: number, rule?: Rule): Promise<Ending> {
  const story = new Story(new Model(), rule);
  try {
    return await unfold(story, new Random(seed));
  } catch (error) {
    if (error instanceof Error) error.message += `\nin history ${seed}:\n${story.log.join('\n')}`;
    throw error;
  }
}

async function unfold(story: Story, random: Random): Promise<Ending> {
  const { model, log } = story;
  const first = randomFile(random);
  if (random.chance(0.3)) await story.run(first, { killAfter: random.below(10 * first.members.length) });
  if ((await story.finish(first)) !== 'converged') throw new Violation('the cluster was not created');

  const second = edit(first, random);
  if (random.chance(0.3)) copy(story, second, random);
  if (random.chance(0.4)) strike(story, first, random);
  const strikeAt = random.chance(0.2) ? random.below(8) : -1;
  const fate = {
    killAfter: random.chance(0.6) ? random.below(30) : undefined,
    beforeLook: (looks: number) => looks === strikeAt && strike(story, second, random),
  };
  if (random.chance(0.12)) await story.run(first, fate, rotateAuthority(undefined));
  else await story.run(second, fate);

  if (random.chance(0.15)) strike(story, second, random);
  log.push('all hosts are on, with their disks and links');
  model.dropped = [];
  for (const host of model.hosts) host.unmounted = false;
  for (const host of model.hosts) model.powerOn(host);
  const last = random.pick([second, second, second, second, first, edit(second, random)]);
  const ending = await story.finish(last);
  const earned =
    REFUSALS.includes(ending) ||
    (ending === 'member-failed' && [FATAL_OPTION, DEAF_OPTION].some((option) => option in last.options));
  if (ending !== 'converged' && ending !== 'blocked' && !earned)
    throw new Violation(`the run neither converged nor refused: ${ending}`);
  return ending;
}

/** The operator copies a member's data to where the next file has a new folder, and the cluster goes on writing or not. */
function copy({ model, log }: Story, next: File, random: Random) {
  for (const { host, dataDir = '/data' } of next.members) {
    const own = model.host(host).slots.find(({ data }) => data);
    const from = own ?? (random.chance(0.3) ? random.pick(model.serving) : undefined);
    const how = own && random.pick(['cp', 'stop, cp', 'stop, mv']);
    if (!from || (own && own.dataDir === dataDir)) continue;
    log.push(`${how ?? 'clone'} ${from.host.name}:${from.dataDir} ${host}:${dataDir}`);
    if (how?.startsWith('stop')) from.process = undefined;
    model.copyData(from, slotOn(model.host(host), dataDir), !own);
    if (how === 'stop, mv') from.data = undefined;
  }
  model.settle();
}

function strike({ model, log }: Story, file: File, random: Random) {
  const host = model.host(random.pick(file.members).host);
  const fault = random.pick([
    'power cut',
    'power cut',
    'service killed',
    'disk wiped',
    'host reinstalled',
    'all stopped',
    'disk unmounted',
    'port shut',
    'links lost',
  ]);
  // The cluster is found through the first host, so that one keeps its records.
  if (fault === 'host reinstalled' && host.name === 'h1') return;
  log.push(`fault: ${fault} on ${host.name}`);
  if (fault === 'power cut') return model.powerOff(host);
  if (fault === 'port shut') return model.dropped.push(...HOSTS.map((other) => `${other}>${host.name}`));
  if (fault === 'links lost') {
    const others = HOSTS.filter((other) => other !== 'h1');
    return model.dropped.push(
      ...others.flatMap((from) => others.filter((to) => to !== from).map((to) => `${from}>${to}`)),
    );
  }
  host.unmounted ||= fault === 'disk unmounted';
  for (const slot of fault === 'all stopped' ? model.slots : host.slots) slot.process = undefined;
  if (fault === 'disk wiped') for (const slot of host.slots) slot.data = undefined;
  if (fault === 'host reinstalled')
    Object.assign(host, { roster: undefined, authority: undefined, ...bareHost(host.name), snapshots: host.snapshots });
}
