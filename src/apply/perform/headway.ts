import type { Intake } from '../../etcd/intake.js';
import { REPORT_INTERVAL } from '../../util/time.js';
import { formatBytes, GIB, MIB } from '../../util/units.js';
import type { Note } from '../world.js';

/** Less than this is what a member that is stuck writes too. */
const STRIDE = MIB;

const ACTIVITIES: [measure: keyof Intake, wording: (amount: string, database: string) => string][] = [
  ['snapshot', (amount, database) => `has received ${amount} of a database of about ${database}`],
  ['log', (amount) => `has worked through ${amount} of the cluster's log`],
  ['database', (amount) => `has added ${amount} to its database`],
  ['loaded', (amount) => `has read ${amount} from its disk`],
];

/** Tells from a member's intake whether it is getting anywhere, and says how far. */
export class Headway {
  private readonly gained: Intake = { snapshot: 0, log: 0, database: 0, loaded: 0 };
  private counted: Intake = { ...this.gained };
  private last: Intake | undefined;
  private toldAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly member: string,
    private readonly databaseBytes: number,
    private readonly note: Note,
  ) {}

  /** Whether the member has advanced since this last said so. */
  advances(intake: Intake, now: number): boolean {
    // A measure falls when a transfer starts again, or a segment is closed.
    for (const [measure] of ACTIVITIES)
      this.gained[measure] += Math.max(0, intake[measure] - (this.last ?? intake)[measure]);
    this.last = intake;
    // Work that starts over and over, or only keeps pace with the clients' writes, must not be awaited for ever.
    const limit = 3 * this.databaseBytes + GIB;
    const [measure, wording] =
      ACTIVITIES.find(([own]) => this.gained[own] - this.counted[own] >= STRIDE && this.gained[own] <= limit) ?? [];
    if (!measure || !wording) return false;
    this.counted = { ...this.gained };
    if (now - this.toldAt < REPORT_INTERVAL) return true;
    this.toldAt = now;
    const amount = measure === 'snapshot' ? intake.snapshot : this.gained[measure];
    this.note(`${this.member} ${wording(formatBytes(amount), formatBytes(this.databaseBytes))}`);
    return true;
  }

  /** Completes "it …", for a wait that has failed. */
  get summary(): string | undefined {
    const received = this.last?.snapshot;
    return received ? `got no further than ${formatBytes(received)} of the database` : undefined;
  }
}
