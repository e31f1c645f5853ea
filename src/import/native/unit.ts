import { posix } from 'node:path';
import type { InputFile } from '../input.js';
import type { Place, Remark, Setting } from '../model.js';
import { fatal, warning } from '../remarks.js';
import { SHELL, unclosed } from './shell.js';
import type { Variables } from './variables.js';

/** One assignment of a unit or a drop-in, with its continuation lines joined. */
export interface Directive {
  section: string;
  name: string;
  value: string;
  /** Where an offset into `value` stands. */
  placeAt(offset: number): Place;
}

const ESCAPES = new Map(Object.entries({ n: '\n', t: '\t', s: ' ', '\\': '\\', '"': '"', "'": "'" }));
const FOLDERS = new Map(
  Object.entries({ S: '/var/lib', E: '/etc', t: '/run', L: '/var/log', C: '/var/cache', '%': '%' }),
);
const FACTS = new Map(
  Object.entries({ H: 'hostname', l: 'short-hostname', m: 'machine-id', i: 'instance', I: 'instance' }),
);

export function isUnit({ text }: InputFile): boolean {
  return /^[ \t]*\[(Service|Unit)\][ \t]*$/m.test(text) && /^(?:[ \t]*(?:[#;].*)?\n){0,500}[ \t]*\[/.test(text);
}

/** The unit's name, from the file's own or from that of a drop-in's folder. */
export function unitName({ name }: InputFile): string | undefined {
  return /([^/]+)\.service(\.d\/[^/]+)?$/.exec(name)?.[1];
}

export function readUnit(file: InputFile, remarks: Remark[]): Directive[] {
  const directives: Directive[] = [];
  let section = '';
  for (const { text, starts } of logicalLines(file.text)) {
    const place = (offset: number): Place => ({ file: file.name, line: starts.findLast(([at]) => at <= offset)?.[1] });
    const [head, name] = /^\s*([A-Za-z][\w-]*)\s*=\s*/.exec(text) ?? [];
    const heading = /^\s*\[(.*)\]\s*$/.exec(text)?.[1];
    if (heading !== undefined) section = heading;
    else if (head && name)
      directives.push({
        section,
        name,
        value: text.slice(head.length).trimEnd(),
        placeAt: (at) => place(at + head.length),
      });
    else if (/^\s*-/.test(text))
      throw fatal(place(0), 'this flag belongs to no command', 'End the line before it with a backslash.');
    else if (text.trim() !== '') remarks.push(warning(place(0), 'this line is dropped: systemd ignores it too'));
  }
  return directives;
}

function* logicalLines(text: string): Generator<{ text: string; starts: [offset: number, line: number][] }> {
  let joined = '';
  let starts: [number, number][] = [];
  for (const [index, line] of `${text}\n`.split('\n').entries()) {
    if (/^\s*[#;]/.test(line)) continue;
    const kept = line.trimEnd();
    starts.push([joined.length, index + 1]);
    // Two backslashes are left over from a here-document.
    joined += kept.replace(/\\{1,2}$/, ' ');
    if (kept.endsWith('\\')) continue;
    yield { text: joined, starts };
    [joined, starts] = ['', []];
  }
}

/** Splits a value as systemd does: at spaces outside quotes, with C escapes undone. */
export function wordsOf({ value, placeAt }: Pick<Directive, 'value' | 'placeAt'>): Setting[] {
  const words: Setting[] = [];
  let word: Setting | undefined;
  let quote: string | undefined;
  for (let at = 0; at < value.length; at++) {
    let character = value[at] as string;
    if (!quote && /\s/.test(character)) {
      word = undefined;
      continue;
    }
    if (!word) {
      word = { value: '', place: placeAt(at) };
      words.push(word);
    }
    if (character === quote || (!quote && /["']/.test(character)))
      [quote, character] = [quote ? undefined : character, ''];
    else if (character === '\\' && ESCAPES.has(value[at + 1] ?? '')) character = ESCAPES.get(value[++at] ?? '') ?? '';
    word.value += character;
  }
  if (quote && word) throw unclosed(word.place, quote);
  return words;
}

/** `%H` and its like. */
export function withSpecifiers({ value, place }: Setting, unit: string | undefined, { outside }: Variables): Setting {
  const [prefix = 'etcd', instance] = unit?.split('@') ?? [];
  const own = new Map(Object.entries({ p: prefix, N: unit ?? prefix, n: `${unit ?? prefix}.service` }));
  if (instance) own.set('i', instance).set('I', instance);
  const replaced = value.replace(
    /%([A-Za-z%])/g,
    (specifier, letter) =>
      FOLDERS.get(letter) ?? own.get(letter) ?? outside.value(FACTS.get(letter) ?? specifier, place),
  );
  return { value: replaced, place };
}

/** The words of `ExecStart`, with systemd's variables expanded. What a shell is to read keeps its own. */
export function commandOf(words: Setting[], variables: Variables): Setting[] {
  const [first, ...rest] = words;
  if (!first) return [];
  const [marks = ''] = /^[-@+!:]*/.exec(first.value) ?? [];
  const program = { ...first, value: first.value.slice(marks.length) };
  const isShell = SHELL.test(posix.basename(program.value));
  return [program, ...rest.slice(marks.includes('@') ? 1 : 0)].flatMap(({ value, place }) => {
    if (isShell) return { value: value.replaceAll('$$', '$'), place };
    const whole = /^\$([A-Za-z_]\w*)$/.exec(value)?.[1];
    if (whole)
      return wordsOf({
        value: variables.expand(whole, place),
        placeAt: () => variables.values.get(whole)?.place ?? place,
      });
    const expanded = value.replace(/\$(?:\$|\{(\w+)\}|([A-Za-z_]\w*))/g, (_, braced, bare) =>
      (braced ?? bare) ? variables.expand(braced ?? bare, place) : '$',
    );
    return { value: expanded, place };
  });
}
