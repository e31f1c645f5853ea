import { SourceText, SpecError } from '../spec/diagnostics.js';
import { LIMITS, SIZE_LIMIT_TEXT } from '../spec/limits.js';
import { type Flaw, readTree, type Tree } from '../spec/tree.js';
import type { InputFile } from './input.js';
import type { Remark } from './model.js';
import { error, fatal, ImportError, warning } from './remarks.js';

/** A YAML or JSON file, read under the limits of `quorate.yaml`. Of a key that is set twice, the later counts. */
export function readYaml(file: InputFile): { tree: Tree; flaws: Flaw[] } {
  if (file.text.length > LIMITS.bytes)
    throw fatal(
      { file: file.name },
      `the YAML is larger than the limit of ${SIZE_LIMIT_TEXT}`,
      'Keep only what concerns etcd.',
    );
  try {
    return readTree(new SourceText(file.name, file.text));
  } catch (thrown) {
    if (!(thrown instanceof SpecError)) throw thrown;
    throw new ImportError(
      thrown.diagnostics.map(({ line, message, hint }) => error({ file: file.name, line }, message, hint)),
    );
  }
}

export function remarkOf(file: InputFile, { offset, message, hint }: Flaw): Remark {
  const place = file.placeAt(offset);
  if (message.endsWith('is set twice')) return warning(place, `${message}: the later counts`);
  return error(place, message, hint);
}

/** The entries of a map, or the items of a list. */
export function entriesOf(tree: Tree | undefined): [string, Tree][] {
  return [...(tree?.children ?? [])].map(([key, child]) => [String(key), child]);
}

export function childAt(tree: Tree | undefined, ...path: string[]): Tree | undefined {
  return path.reduce((parent, key) => parent?.children?.get(key), tree);
}

export function textAt(tree: Tree | undefined, ...path: string[]): string | undefined {
  const value = childAt(tree, ...path)?.value;
  return typeof value === 'string' ? value : undefined;
}

/** The keys at the top of a YAML or JSON file, by a glance that also works on a damaged one. */
export function topKeys({ text }: InputFile): string[] {
  if (/^\s*\{\s*"/.test(text)) return topJsonKeys(text);
  const keys = [...text.matchAll(/^( *)["']?([\w.-]+(?:::[\w.-]+)*)["']? *:(?=\s|$)/gm)];
  const indent = keys[0]?.[1];
  return keys.flatMap(([, own, key = '']) => (own === indent ? key : []));
}

function topJsonKeys(text: string): string[] {
  const keys: string[] = [];
  let [depth, start, last] = [0, -1, ''];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (start >= 0 && character === '\\') at++;
    else if (start >= 0 && character === '"') [last, start] = [depth === 1 ? text.slice(start, at) : '', -1];
    else if (start >= 0) continue;
    else if (character === '"') start = at + 1;
    else if (character === '{' || character === '[') depth++;
    else if (character === '}' || character === ']') depth--;
    else if (character === ':' && depth === 1) keys.push(last);
  }
  return keys;
}
