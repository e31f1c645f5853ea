import { posix } from 'node:path';
import type { Place, Setting } from '../model.js';
import { hasStandIn } from '../outside.js';
import { error, fatal, warning } from '../remarks.js';
import { type Operator, ShellReader, type Word } from './shell.js';
import type { Variables } from './variables.js';

const ASSIGNMENT = /^([A-Za-z_]\w*)\+?=/;
const OPENS = /^(if|for|while|until|case|function|\{|\w+\(\)\{?)$/;
const CLOSES = /^(fi|done|esac|\})$/;
/** What may stand before an assignment or a command, down to a pattern of `case`. */
const LEADS_IN = /^(export|readonly|local|declare|env|then|else|elif|do|-x|[^(]+\))$/;
/** They change nothing that etcd sees. */
const HARMLESS = /^(set|echo|printf|cd|mkdir|chown|chmod|ulimit|umask|exit|sleep|test|\[\[?|true|:|mkfifo|touch)$/;
/** systemd's comment, and the headings that Red Hat's file has. */
const NOT_SHELL = /[ \t]*(;.*|\[[\w ]+\][ \t]*(?=\n|$))/y;
const REDIRECTION = /^(\d?>>?|&>>?|<$)/;
const ONE_COMMAND = 'Keep the one command that runs, or use `quorate adopt HOST`.';

interface Statement {
  words: Word[];
  /** The last variable that it assigned. */
  assigned?: string;
  end?: Operator;
}

/**
 * Follows an environment file or a wrapper script: it assigns the variables, and gives the commands that `starts`
 * picks out. It reads what a shell would, and the unquoted spaces that only systemd allows.
 */
export function followScript(
  text: string,
  placeAt: (offset: number) => Place,
  variables: Variables,
  starts: (command: Setting[]) => boolean,
): Setting[][] {
  const reader = new ShellReader(text, placeAt, variables);
  const commands: Setting[][] = [];
  let blocks = 0;
  let before: Operator | undefined = '\n';
  while (before) {
    if (before === '\n') reader.skip(NOT_SHELL);
    const statement = readStatement(reader, blocks > 0 || before === '&&' || before === '||', variables);
    const { words, assigned } = statement;
    const isPiped = before === '|';
    before = statement.end;
    const [first, second] = words;
    if (!first) continue;
    const command = argumentsOf(words);
    // In `ETCD_NAME= etcd` the word is a value with a space before it.
    if (starts(command) && !(assigned && !second && first.raw === 'etcd')) {
      if (blocks > 0) variables.remarks.push(error(first.place, 'etcd is started under a condition', ONE_COMMAND));
      commands.push(command);
    } else if (assigned) {
      extend(assigned, words, variables);
    } else if (second?.raw.startsWith('=')) {
      variables.assign(first.raw, { value: joined(words.slice(1)).slice(1).trim(), place: first.place });
    } else if (OPENS.test(first.raw) || CLOSES.test(first.raw)) {
      blocks = Math.max(0, blocks + blocksOpenedBy(first, words));
    } else if (!isPiped) {
      remarkOn(first, variables);
    }
  }
  return commands;
}

/** Makes the assignments that lead a statement, and gives the words after them. */
function readStatement(reader: ShellReader, conditional: boolean, variables: Variables): Statement {
  const words: Word[] = [];
  let assigned: string | undefined;
  let token = reader.next();
  for (; typeof token === 'object'; token = reader.next()) {
    if (token.raw.startsWith('<<'))
      throw fatal(token.place, 'a here-document is not followed', 'Import the file that it writes.');
    // After a comma, `b=http://…` is the next member.
    const inList = variables.values.get(assigned ?? '')?.value.endsWith(',');
    const name = words.length === 0 && !inList ? ASSIGNMENT.exec(token.raw)?.[1] : undefined;
    if (name) assign(name, token, conditional, variables);
    else if (words.length > 0 || !LEADS_IN.test(token.raw)) words.push(token);
    assigned = name ?? assigned;
  }
  return { words, assigned, end: token };
}

function blocksOpenedBy({ raw }: Word, words: Word[]): number {
  if (CLOSES.test(raw)) return -1;
  // A function's brace may stand on the next line.
  return raw === 'function' || raw.endsWith('()') ? Number(words.some((word) => word.raw.endsWith('{'))) : 1;
}

function assign(name: string, { value, raw, place }: Word, conditional: boolean, variables: Variables): void {
  const written = value.slice(value.indexOf('=') + 1);
  const isOutput =
    hasStandIn(written) &&
    /^\w+="?(\$\([^()]*\)|\$\(\([^()]*\)\)|`[^`]*`)"?$/.test(raw) &&
    !/^\w+="?(\$\(|`)hostname[)`]/.test(raw);
  if (conditional || isOutput) variables.forget(name, place);
  else
    variables.assign(name, {
      value: raw.startsWith(`${name}+`) ? variables.expand(name, place, '') + written : written,
      place,
    });
}

/** To systemd, a value runs to the end of its line. */
function extend(name: string, words: Word[], variables: Variables): void {
  const { value, place } = variables.values.get(name) as Setting;
  variables.assign(name, { value: `${value} ${joined(words)}`.trim(), place });
}

function joined(words: Word[]): string {
  return words.map(({ value }) => value).join(' ');
}

function argumentsOf(words: Word[]): Setting[] {
  const end = words.findIndex(({ raw }) => REDIRECTION.test(raw));
  return (end === -1 ? words : words.slice(0, end)).flatMap(({ fields, place }) =>
    fields.map((value) => ({ value, place })),
  );
}

function remarkOn({ raw, value, place }: Word, { values, remarks }: Variables): void {
  if (raw === '.' || raw === 'source')
    remarks.push(warning(place, 'another file is read here', 'Name it too, if it sets anything for etcd.'));
  else if (/^-|:\/\//.test(raw) || (raw.startsWith('ETCD_') && !values.has(raw)))
    remarks.push(
      error(
        place,
        'this line is neither an assignment nor a command',
        'Look for a missing = here, or a missing backslash on the line before.',
      ),
    );
  else if (!HARMLESS.test(posix.basename(value)) && !values.has(raw))
    remarks.push(warning(place, 'the command here is not carried over'));
}
