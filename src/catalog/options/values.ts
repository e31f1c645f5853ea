import { isIpAddress, parseUrl } from '../../util/address.js';
import { listed } from '../../util/data.js';
import { nearest } from '../../util/nearest.js';
import { readBoolean } from '../../util/words.js';
import { FEATURE_GATES, type OptionType } from './table.js';

/** What a value should have been. `expected` completes "must be …". */
export interface Mismatch {
  expected: string;
  hint: string;
}

type IntegerType = Extract<OptionType, { kind: 'integer' }>;

const UNITS = {
  bytes: new Map([
    ['b', 1n],
    ...['k', 'm', 'g', 't'].flatMap((prefix, i): [string, bigint][] => [
      [`${prefix}b`, 1000n ** BigInt(i + 1)],
      [`${prefix}ib`, 1024n ** BigInt(i + 1)],
      [`${prefix}i`, 1024n ** BigInt(i + 1)],
    ]),
  ]),
  milliseconds: new Map([
    ['ms', 1n],
    ['s', 1000n],
  ]),
};

const GO_DURATION = /^(0|((\d{1,18}(\.\d{1,18})?|\.\d{1,18})(ns|us|µs|ms|s|m|h)){1,6})$/;

const MILLISECONDS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };

/** Of a duration as Go writes it. */
export function millisecondsOf(duration: string): number {
  return [...duration.matchAll(/([\d.]+)([^\d.]+)/g)].reduce(
    (sum, [, amount, unit = '']) => sum + Number(amount) * (MILLISECONDS[unit] ?? Number.NaN),
    0,
  );
}

/** The text that etcd reads as the operator meant it. A value that is not understood stays as it is. */
export function normaliseValue(type: OptionType, text: string): string {
  switch (type.kind) {
    case 'boolean':
      return String(readBoolean(text) ?? text);
    case 'integer':
      return String(readInteger(text, type) ?? text);
    case 'list':
    case 'urls':
    case 'gates':
      return itemsOf(text).join(',');
    default:
      return text;
  }
}

export function itemsOf(text: string): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== '');
}

/** Always decimal: etcd would read `0100` as octal. */
function readInteger(text: string, { unit }: IntegerType): bigint | undefined {
  const [, whole, fraction = '', suffix = ''] =
    /^(-?\d[\d_]{0,30})(?:\.(\d{1,9}) ?(?=[a-z]))? ?([a-z]*)$/i.exec(text) ?? [];
  const factor = suffix === '' ? 1n : unit && UNITS[unit].get(suffix.toLowerCase());
  if (whole === undefined || factor === undefined) return undefined;
  return (BigInt(whole.replaceAll('_', '') + fraction) * factor) / 10n ** BigInt(fraction.length);
}

export function checkValue(type: OptionType, text: string): Mismatch | undefined {
  const unless = (valid: boolean, expected: string, hint: string): Mismatch | undefined =>
    valid ? undefined : { expected, hint };
  switch (type.kind) {
    case 'boolean':
      return unless(text === 'true' || text === 'false', 'true or false', 'Write true or false.');
    case 'integer':
      return checkInteger(type, text);
    case 'duration':
      return unless(
        GO_DURATION.test(text),
        'a duration',
        'Write a number with its unit (ms, s, m or h), as in 30s or 1h30m.',
      );
    case 'retention':
      return unless(
        /^\d{1,18}$/.test(text) || GO_DURATION.test(text),
        'a whole number or a duration',
        'Write hours or revisions as a number, or a duration in s, m or h, as in 30m.',
      );
    case 'word': {
      const meant = nearest(text, type.words);
      const choice = listed(type.words, 'or');
      return unless(type.words.includes(text), choice, meant ? `Did you mean "${meant}"?` : `Write ${choice}.`);
    }
    case 'urls':
      return unless(
        itemsOf(text).every((url) => /^unixs?:\/\/./.test(url) || listenerOf(url)),
        'URLs with an IP address and a port',
        'etcd binds to addresses, not names. Write them as in http://127.0.0.1:2381.',
      );
    case 'gates':
      return itemsOf(text).map(checkGate).find(Boolean);
    case 'json':
      return unless(isJsonObject(text), 'a JSON object', `Write it in single quotes, as in '{"maxsize": 100}'.`);
    case 'list':
    case 'text':
      return undefined;
  }
}

function checkInteger({ min, max, unit }: IntegerType, text: string): Mismatch | undefined {
  if (!/^(0|-?[1-9]\d{0,30})$/.test(text)) {
    if (unit === 'bytes') return { expected: 'a size', hint: 'Write a number of bytes, or a size such as 8GiB.' };
    return { expected: `a whole number${unit ? ` of ${unit}` : ''}`, hint: 'Write digits only, as in 1000.' };
  }
  if (BigInt(text) < min) return { expected: `at least ${min}`, hint: "Raise it, or remove it for etcd's default." };
  if (BigInt(text) > max) return { expected: `at most ${max}`, hint: "Lower it, or remove it for etcd's default." };
  return undefined;
}

function checkGate(entry: string): Mismatch | undefined {
  const [, gate] = /^(\w+)=(?:true|false)$/.exec(entry) ?? [];
  if (!gate)
    return { expected: 'a list of Name=true or Name=false', hint: 'Write it as in [InitialCorruptCheck=true].' };
  if (FEATURE_GATES.has(gate)) return undefined;
  const meant = nearest(gate, [...FEATURE_GATES.keys()]);
  const hint = meant
    ? `Did you mean "${meant}"?`
    : 'For a gate of a newer etcd, move feature-gates under `extraOptions`.';
  return { expected: "a list of etcd's gates", hint };
}

/** What a listen URL binds, if etcd accepts it. */
export function listenerOf(url: string): { address: string; port: number } | undefined {
  const { address: host = '', port = 0 } = parseUrl(url) ?? {};
  const address = host === 'localhost' ? '127.0.0.1' : host;
  return isIpAddress(address) ? { address, port } : undefined;
}

function isJsonObject(text: string): boolean {
  try {
    return JSON.parse(text) !== null && text.trimStart().startsWith('{');
  } catch {
    return false;
  }
}

export function isSwitchedOn(text: string | undefined): boolean {
  return readSwitch(text ?? '') === true;
}

/** As Go reads a boolean, and as YAML does. */
export function readSwitch(text: string): boolean | undefined {
  return readBoolean(text) ?? (/^[1t]$/i.test(text) ? true : /^[0f]$/i.test(text) ? false : undefined);
}
