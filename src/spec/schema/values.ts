import { posix } from 'node:path';
import { readBoolean } from '../../util/words.js';
import { hasControlCharacters, NAME_PATTERN, NAME_RULE, VARIABLE_PATTERN } from '../names.js';
import { type Schema, scalar } from './build.js';

export const text: Schema<string> = scalar({
  expected: 'a single value',
  label: 'text',
  hint: 'Write a value, in quotes if it starts with { or [. An empty one is written "".',
  read: (value) => (value.includes('\0') ? undefined : value),
  editor: { type: ['string', 'number', 'boolean'] },
});

export const yesOrNo: Schema<boolean> = scalar({
  expected: 'true or false',
  label: 'boolean',
  hint: 'Write true or false.',
  read: readBoolean,
  editor: { type: 'boolean' },
});

export const port: Schema<number> = scalar({
  expected: 'a port',
  hint: 'Write a whole number from 1 to 65535.',
  read: (value) => (/^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= 65535 ? Number(value) : undefined),
  editor: { type: 'integer', minimum: 1, maximum: 65535 },
});

export function matching(pattern: RegExp, expected: string, hint: string): Schema<string> {
  return scalar({
    expected,
    hint,
    read: (value) => (pattern.test(value) ? value : undefined),
    editor: { type: ['string', 'number'], pattern: pattern.source },
  });
}

export const name: Schema<string> = matching(NAME_PATTERN, 'a plain name', NAME_RULE);

export const variable: Schema<string> = matching(
  VARIABLE_PATTERN,
  "a variable's name",
  'Write the name alone, without "$".',
);

/** Three numbers, without the `v` that may stand before them. */
export function readVersion(value: string): string | undefined {
  return /^v?((?:0|[1-9]\d{0,3})(?:\.(?:0|[1-9]\d{0,3})){2})$/.exec(value)?.[1];
}

export function isPathText(value: string): boolean {
  return value !== '' && value.length <= 1024 && !hasControlCharacters(value);
}

/** As typed: it is made absolute later, when the file's folder is known. */
export const operatorPath: Schema<string> = scalar({
  expected: 'a path on this machine',
  label: 'path (operator)',
  hint: "Write an absolute path, one that starts with ~/, or one from the file's folder, without control characters.",
  read: (value) => (isPathText(value) && !/^~[^/]/.test(value) ? value : undefined),
});

export function readHostPath(value: string): string | undefined {
  return isPathText(value) && value.startsWith('/') ? posix.resolve(value) : undefined;
}

export const hostPath: Schema<string> = scalar({
  expected: 'an absolute path on the host',
  label: 'path (host)',
  hint: 'Start it with "/", and leave out control characters.',
  read: readHostPath,
});
