import { createInterface } from 'node:readline';
import { refusal } from '../util/errors.js';
import { MINUTE } from '../util/time.js';

const THINKING_TIME = 30 * MINUTE;

export async function askToGoOn(): Promise<boolean> {
  if (!process.stdin.isTTY) {
    throw refusal('not-confirmed', 'there is no terminal to ask on, so nothing was changed', 'Pass --yes to go ahead.');
  }
  const terminal = createInterface({
    input: process.stdin,
    output: process.stderr,
    signal: AbortSignal.timeout(THINKING_TIME),
  });
  const answer = await new Promise<string>((resolve) => {
    terminal.on('close', () => resolve('')).on('SIGINT', () => resolve(''));
    terminal.question('Go ahead? [y/N] ', resolve);
  });
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
