import { styleText } from 'node:util';
import { wrapped } from './wrap.js';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
export type Paint = (style: Style, text: string) => string;

export function painterFor(stream: NodeJS.WriteStream): Paint {
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return (style, text) => (coloured && text ? styleText(style, text, { validateStream: false }) : text);
}

/** Text from a file or a host must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '\ufffd');
}

export type Screen = Partial<Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>>;

/** Unlimited in a pipe, where a line stays one, for grep. */
export function widthOf({ isTTY, columns }: Screen): number {
  return (isTTY && columns) || Number.POSITIVE_INFINITY;
}

export function fitted(text: string, screen: Screen): string {
  return screen.isTTY ? wrapped(text, widthOf(screen)) : text;
}

/** A result, on standard output. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** Progress and diagnostics, on standard error. */
export function say(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** A sentence as the result. */
export function show(sentence: string): void {
  print(fitted(printable(sentence), process.stdout));
}

/** A sentence beside the result. */
export function tell(sentence: string): void {
  say(fitted(printable(sentence), process.stderr));
}

export function warn(warnings: string[]): void {
  const paint = painterFor(process.stderr);
  for (const warning of warnings) say(fitted(`${paint('yellow', 'warning:')} ${printable(warning)}`, process.stderr));
}
