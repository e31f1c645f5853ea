import { SECOND } from '../util/time.js';
import { formatBytes } from '../util/units.js';
import { say } from './output.js';

/** One line that is redrawn on a terminal, and a line every few seconds in a pipe. */
export class Meter {
  private shown = 0;

  constructor(private readonly label: string) {}

  readonly show = (received: number, total: number): void => {
    const { isTTY } = process.stderr;
    if (this.shown > 0 && performance.now() - this.shown < (isTTY ? 100 : 5 * SECOND)) return;
    this.shown = performance.now();
    const text = `${this.label}: ${formatBytes(received)} of ${formatBytes(total)}`;
    if (isTTY) process.stderr.write(`\r\x1b[K${text}`);
    else say(text);
  };

  close(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}
