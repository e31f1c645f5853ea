import type { Progress } from '../model/events.js';
import { isRoutine, type PlannedStep, TRAITS } from '../model/planned.js';
import { fitted, painterFor, printable, say } from './output.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_TIME = 80;

/** Finished steps as plain lines. On a terminal, those under way are redrawn below them. */
export class ProgressView {
  private readonly paint = painterFor(process.stderr);
  private readonly live = process.stderr.isTTY && process.env.TERM !== 'dumb';
  private readonly active = new Map<PlannedStep, number>();
  private timer: NodeJS.Timeout | undefined;
  private drawn = 0;

  show(event: Progress): void {
    switch (event.type) {
      case 'planned':
        return;
      case 'step-started':
        this.active.set(event.step, performance.now());
        if (this.live) this.timer ??= setInterval(() => this.redraw(), FRAME_TIME).unref();
        // In a log, the step that a run hangs or dies in has to be there.
        else if (!event.step[TRAITS]?.instant) say(`begin  ${this.label(event.step)}`);
        return;
      case 'step-done':
      case 'step-failed':
        this.finish(event.step, event.type === 'step-done');
        return;
      case 'rolling-back':
        this.line(this.paint('yellow', `rolling back: ${printable(event.reason)}`));
        return;
      case 'note':
        this.line(printable(`${this.live ? ' ' : 'note  '} ${event.host ? `${event.host}: ` : ''}${event.message}`));
    }
  }

  line(text: string): void {
    this.redraw(`${fitted(text, process.stderr)}\n`);
  }

  close(): void {
    clearInterval(this.timer);
    this.active.clear();
    this.redraw();
  }

  private finish(step: PlannedStep, succeeded: boolean): void {
    const took = this.elapsed(step);
    this.active.delete(step);
    if (succeeded && isRoutine(step)) return;
    const [good, bad] = this.live ? ['✓', '✗'] : ['done  ', 'failed'];
    this.line(
      `${succeeded ? this.paint('green', good) : this.paint('red', bad)} ${this.label(step)} ${this.paint('dim', took)}`,
    );
  }

  private label({ host, summary }: PlannedStep): string {
    return printable(`${host}: ${summary}`);
  }

  private elapsed(step: PlannedStep): string {
    return `(${((performance.now() - (this.active.get(step) ?? 0)) / 1000).toFixed(1)} s)`;
  }

  private redraw(above = ''): void {
    const { columns, rows } = process.stderr;
    const frame = SPINNER[Math.floor(performance.now() / FRAME_TIME) % SPINNER.length] ?? '';
    // A line that wraps, or scrolls off the screen, could not be erased again.
    const lines = (this.live ? [...this.active.keys()] : [])
      .slice(0, (rows || 24) - 2)
      .map(
        (step) =>
          `${this.paint('cyan', frame)} ${`${this.label(step)} ${this.elapsed(step)}`.slice(0, (columns || 80) - 3)}\n`,
      );
    process.stderr.write(`${this.drawn > 0 ? `\x1b[${this.drawn}F\x1b[J` : ''}${above}${lines.join('')}`);
    this.drawn = lines.length;
  }
}
