import { SpecError } from '../spec/diagnostics.js';
import type { Diagnostic } from '../spec/types.js';
import { type ErrorKind, failure, messageOf, QuorateError } from '../util/errors.js';
import { fitted, painterFor, printable, printJson, say } from './output.js';

export const EXIT_CODES: Record<ErrorKind | 'changes', number> = { failed: 1, invalid: 2, refused: 3, changes: 4 };

/** The one place where an error becomes a message and an exit code. `result` is what was achieved all the same. */
export function reportFailure(thrown: unknown, json: boolean, result: object = {}): number {
  const error = thrown instanceof QuorateError ? thrown : unexpected(thrown);
  const { code, message, hint, kind } = error;
  const diagnostics = error instanceof SpecError ? error.diagnostics : undefined;
  if (json) printJson({ ...result, error: { code, message, hint, diagnostics } });
  if (diagnostics) sayDiagnostics(diagnostics);
  else sayError(error);
  return EXIT_CODES[kind];
}

function sayError({ message, hint }: QuorateError): void {
  const { stderr } = process;
  const paint = painterFor(stderr);
  const cause = printable(message).replaceAll('\n', stderr.isTTY ? `\n${' '.repeat('error: '.length)}` : '\n');
  say(fitted(`${paint('red', 'error:')} ${cause}\n${paint('cyan', 'hint:')} ${printable(hint)}`, stderr));
}

function unexpected(error: unknown): QuorateError {
  if (process.env.QUORATE_DEBUG && error instanceof Error) say(error.stack ?? '');
  if (error instanceof Error && 'syscall' in error)
    return failure('system', error.message, 'Mend the cause and try again.');
  return failure(
    'internal',
    messageOf(error),
    'This is a fault in Quorate. QUORATE_DEBUG=1 shows where; please report it.',
  );
}

export function sayDiagnostics(diagnostics: Diagnostic[]): void {
  const paint = painterFor(process.stderr);
  for (const { severity, message, hint, file, line, column, text } of diagnostics) {
    const gutter = ' '.repeat(String(line).length);
    const label = paint(severity === 'error' ? 'red' : 'yellow', `${severity}:`);
    const excerpt = [`  ${line} | ${text}`, `  ${gutter} | ${'^'.padStart(Math.min(column, text.length + 1))}`];
    const place = paint('bold', `${printable(file)}:${line}:${column}:`);
    say(fitted(`${place} ${label} ${message}`, process.stderr));
    if (text) say(excerpt.join('\n'));
    say(fitted(`  ${paint('cyan', 'hint:')} ${hint}\n`, process.stderr));
  }
}
