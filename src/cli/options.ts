import { InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { ALLOWANCES, type Allowance } from '../model/planned.js';
import { DAY, MINUTE, SECOND } from '../util/time.js';

export function allowOption(): Option<'--allow <what>', undefined, undefined, Allowance[]> {
  const option = new Option('--allow <what>', 'permit a grave step; may be repeated').argParser(
    (text: string, earlier: Allowance[] = []): Allowance[] => [...earlier, ...text.split(',').map(allowanceOf)],
  );
  // For help and completion. `choices()` would replace the parser.
  return Object.assign(option, { argChoices: [...ALLOWANCES] });
}

function allowanceOf(word: string): Allowance {
  const known = ALLOWANCES.find((allowance) => allowance === word.trim());
  if (!known) throw new InvalidArgumentError(`Allowed choices are ${ALLOWANCES.join(', ')}.`);
  return known;
}

export function wholeNumber(most: number): (text: string) => number {
  return (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  };
}

export function repeated(word: string, earlier: string[] = []): string[] {
  return [...earlier, word];
}

const UNITS: Record<string, number> = { s: SECOND, m: MINUTE, h: 60 * MINUTE, d: DAY };

/** In milliseconds, from a minute to ten years. */
export function duration(text: string): number {
  const parts = /^(\d+[smhd])+$/.test(text) ? [...text.matchAll(/(\d+)(.)/g)] : [];
  const total = parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNITS[unit] ?? 0), 0);
  if (total >= MINUTE && total <= 3650 * DAY) return total;
  throw new InvalidArgumentError('Give a time from 1m to 3650d, in d, h, m and s, as in 12h or 1h30m.');
}
