import type { Status } from '../report/types.js';
import { painterFor, print } from './output.js';
import { formatStatus } from './status-view.js';

export interface WatchView {
  show(status: Status, time: number): void;
  close(): void;
}

export function viewFor(json: boolean): WatchView {
  return !json && process.stdout.isTTY && process.env.TERM !== 'dumb' ? screenView() : logView(json);
}

/** These move with every write, and would bury the changes that matter. */
const RESTLESS = ['raftLag', 'dbSize'];

function logView(json: boolean): WatchView {
  let shown: string | undefined;
  return {
    show(status, at) {
      const gist = JSON.stringify(status, (key, value: unknown) => (RESTLESS.includes(key) ? undefined : value));
      if (gist === shown) return;
      shown = gist;
      const time = new Date(at).toISOString();
      if (json) print(JSON.stringify({ time, ...status }));
      else print(`${time}\n${formatStatus(status, painterFor(process.stdout))}\n`);
    },
    close() {},
  };
}

// The alternate screen, without a cursor or wrapping. Unlike moving the cursor up, it outlasts a resize or a keystroke.
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';

function screenView(): WatchView {
  const { stdout } = process;
  const paint = painterFor(stdout);
  let latest: { status: Status; time: number } | undefined;
  const body = (): string => (latest ? formatStatus(latest.status, paint, stdout) : '');

  function draw(): void {
    const heading = latest ? `As of ${new Date(latest.time).toTimeString().slice(0, 8)}.` : 'Looking at the hosts.';
    const lines = `${paint('dim', `${heading} Ctrl-C ends.`)}\n\n${body()}`.split('\n').slice(0, stdout.rows || 24);
    const rest = lines.length < (stdout.rows || 24) ? '\n\x1b[J' : '';
    stdout.write(`\x1b[H${lines.map((line) => `\x1b[2K${line}`).join('\n')}${rest}`);
  }

  stdout.write(ENTER);
  stdout.on('resize', draw);
  draw();
  return {
    show(status, time) {
      latest = { status, time };
      draw();
    },
    close() {
      stdout.off('resize', draw);
      stdout.write(LEAVE);
      if (latest) print(body());
    },
  };
}
