// Long work on a host, and how far it has come.
import { failure } from '../util/errors.js';
import { type Script, sh } from '../util/shell.js';
import { DAY, REPORT_INTERVAL, whileAdvancing } from '../util/time.js';
import { formatBytes, formatSpan } from '../util/units.js';
import type { Host } from './host.js';
import { type Input, piecesOf } from './input.js';

type Report = (message: string) => void;

/** The host, reporting on every upload that takes long. */
export function reportingUploads(host: Host, report: Report): Host {
  async function* counted({ size, stream }: Input, purpose: string): AsyncGenerator<Uint8Array> {
    let [sent, toldAt] = [0, performance.now()];
    for await (const chunk of stream) {
      for (const piece of piecesOf(chunk)) {
        yield piece;
        sent += piece.length;
        if (performance.now() - toldAt < REPORT_INTERVAL) continue;
        toldAt = performance.now();
        report(`${purpose}: sent ${formatBytes(sent)} of ${formatBytes(size)}`);
      }
    }
  }
  return {
    ...host,
    run: (script, { input, ...options }) =>
      host.run(script, { ...options, input: input && { size: input.size, stream: counted(input, options.purpose) } }),
  };
}

interface Writing {
  purpose: string;
  /** The folder that grows as the script works. */
  folder: string;
  stallMs: number;
}

/** Runs a script for as long as it goes on filling a folder. */
export async function runWhileWriting(
  host: Host,
  script: Script,
  { purpose, folder, stallMs }: Writing,
  report: Report,
): Promise<string> {
  let over = false;
  let timer: NodeJS.Timeout | undefined;
  let most: number | undefined;
  const look = async (advanced: () => void): Promise<void> => {
    const said = await host.run(sh`du -sk ${folder}/ 2>/dev/null || :`, { purpose }).catch(() => '');
    if (over) return;
    const bytes = (Number.parseInt(said, 10) || 0) * 1024;
    if (most !== undefined && bytes > most) {
      advanced();
      report(`${purpose}: ${folder} has grown to ${formatBytes(bytes)}`);
    }
    most = Math.max(most ?? 0, bytes);
    timer = setTimeout(look, REPORT_INTERVAL, advanced);
  };
  const work = (advanced: () => void): Promise<string> => {
    timer = setTimeout(look, REPORT_INTERVAL, advanced);
    return host.run(script, { purpose, timeoutMs: 7 * DAY });
  };
  const stalled = (): Error =>
    failure(
      'stalled',
      `could not ${purpose} on ${host.name}: ${folder} has not grown for ${formatSpan(stallMs)}`,
      'See to the disk there, then run the command again; it goes on from here.',
    );
  try {
    return await whileAdvancing(stallMs, work, stalled);
  } finally {
    over = true;
    clearTimeout(timer);
  }
}
