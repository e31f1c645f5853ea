import { isValueMap, type Tree } from '../../spec/tree.js';
import { readBoolean } from '../../util/words.js';
import { InputFile } from '../input.js';
import type { Remark } from '../model.js';
import { fatal } from '../remarks.js';
import { entriesOf, readYaml, remarkOf } from '../yaml.js';
import type { Placed, Value } from './values.js';

/** One file of Hiera data, with its `%{…}` as written. */
export interface Layer {
  file: string;
  keys: Map<string, Placed>;
}

export function readLayer(file: InputFile, remarks: Remark[]): Layer {
  const { tree, flaws } = readYaml(file);
  // Ruby's own tags and keys that are set twice are common in a layer, most of which is about other things.
  const ofEtcd = (offset: number): boolean =>
    /etcd/.test(entriesOf(tree).findLast(([, { keyOffset }]) => keyOffset <= offset)?.[0] ?? 'etcd');
  remarks.push(
    ...flaws
      .slice(0, 200)
      .filter(({ offset }) => ofEtcd(offset))
      .map((flaw) => remarkOf(file, flaw)),
  );
  if (tree.value !== null && !isValueMap(tree.value))
    throw fatal(
      file.placeAt(tree.valueOffset),
      'the file is not a map of Hiera keys',
      'Write one `key: value` a line.',
    );
  const keys = entriesOf(tree).map(([key, child]): [string, Placed] => [
    key,
    { value: typed(child), place: file.placeAt(child.keyOffset) },
  ]);
  return { file: file.name, keys: new Map(keys) };
}

/** What `--set` gives for a key: text, unless it is a list, a map, a switch or a whole number. */
export function givenValue(key: string, text: string): Value {
  if (!/^([[{].*[\]}]|true|false|0|[1-9]\d*)$/s.test(text)) return text;
  return typed(readYaml(new InputFile(`--set ${key}`, text)).tree);
}

function typed(tree: Tree): Value {
  const { value, bare } = tree;
  if (Array.isArray(value)) return entriesOf(tree).map(([, item]) => typed(item));
  if (isValueMap(value)) return new Map(entriesOf(tree).map(([key, item]) => [key, typed(item)]));
  if (value === null || !bare) return value;
  if (/^(0|-?[1-9][\d_]{0,14})$/.test(value)) return Number(value.replaceAll('_', ''));
  return readBoolean(value) ?? value;
}
