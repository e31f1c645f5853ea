import { type Script, sh } from '../util/shell.js';

/** Prints the end of a log, if it exists. With `lastRun`, it starts no earlier than the byte noted in `offsetFile`. */
export function readSince(log: Script, offsetFile: string, options: { lines: number; lastRun?: boolean }): Script {
  if (!options.lastRun) return sh`[ ! -f ${log} ] || tail -n ${options.lines} ${log}`;
  // A log that has become shorter was rotated, and all of it is new.
  return sh`if [ -f ${log} ]; then
  { read -r offset <${offsetFile} && [ "$offset" -le $(($(wc -c <${log}))) ]; } 2>/dev/null || offset=0
  tail -c +$((offset + 1)) ${log} | tail -n ${options.lines}
fi`;
}
