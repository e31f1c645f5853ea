import { listed } from '../util/data.js';
import { QuorateError } from '../util/errors.js';
import { IMPORT_LIMITS } from './limits.js';
import type { Place, Remark } from './model.js';

const URL_LOGIN = /(?<=:\/\/)[^\s/@]{1,200}@/g;

/** The files cannot be imported as they are. `remarks` holds every reason. */
export class ImportError extends QuorateError {
  override readonly name: string = 'ImportError';
  readonly remarks: Remark[];

  constructor(remarks: Remark[], code = 'cannot-import') {
    const errors = tidied(remarks.filter(isError));
    const hints = new Set(errors.flatMap(({ hint }) => hint ?? []));
    super('invalid', code, errors.map(located).join('\n'), [...hints].join('\n'));
    this.remarks = errors;
  }
}

export function warning(place: Place, message: string, hint?: string): Remark {
  return { severity: 'warning', place, message, hint };
}

export function error(place: Place, message: string, hint: string): Remark {
  return { severity: 'error', place, message, hint };
}

/** Asks for what the files do not say. `assumed` completes "so …", for `adopt`, which takes no answers. */
export function question(place: Place, message: string, hint: string, assumed: string): Remark {
  return { ...error(place, message, hint), assumed };
}

export function isQuestion({ assumed }: Remark): boolean {
  return assumed !== undefined;
}

export function isError({ severity }: Remark): boolean {
  return severity === 'error';
}

/** For a fault that makes reading on pointless. */
export function fatal(place: Place, message: string, hint: string): ImportError {
  return new ImportError([error(place, message, hint)]);
}

export function tooDeep(place: Place, hint: string): ImportError {
  return fatal(place, `this is nested deeper than the limit of ${IMPORT_LIMITS.depth} levels`, hint);
}

export function stopAtErrors(remarks: Remark[]): void {
  if (remarks.some(isError)) throw new ImportError(remarks, remarks.some(isQuestion) ? 'missing-values' : undefined);
}

export function located({ place: { file, line }, message }: Remark): string {
  return line === undefined ? `${file}: ${message}` : `${file}:${line}: ${message}`;
}

/** `a, b, c and 5 more`. */
export function abridged(names: string[]): string {
  return listed(names.length > 4 ? [...names.slice(0, 3), `${names.length - 3} more`] : names);
}

/** Each once, file by file and line by line, without logins, and no more than the limit. */
export function tidied(remarks: Remark[]): Remark[] {
  const files = [...new Set(remarks.map(({ place }) => place.file))];
  // Several lines may raise one question.
  const keyOf = (remark: Remark): string => (isQuestion(remark) ? `${remark.message} ${remark.hint}` : located(remark));
  const all = [...new Map(remarks.map((remark) => [keyOf(remark), remark])).values()]
    .map((remark) => ({ ...remark, message: remark.message.slice(0, 1000).replace(URL_LOGIN, '***@') }))
    .sort((a, b) => files.indexOf(a.place.file) - files.indexOf(b.place.file) || lineOf(a) - lineOf(b));
  const next = all[IMPORT_LIMITS.remarks];
  if (!next) return all;
  const message = `${all.length - IMPORT_LIMITS.remarks} more remarks, from here on, are not listed`;
  return [...all.slice(0, IMPORT_LIMITS.remarks), { severity: next.severity, place: next.place, message }];
}

function lineOf({ place }: Remark): number {
  return place.line ?? 0;
}
