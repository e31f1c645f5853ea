import { basename, resolve, sep } from 'node:path';
import { quoted } from '../../../util/words.js';
import type { InputFile } from '../../input.js';
import { fatal } from '../../remarks.js';
import { EXACT_RECLASS_ROUTE } from '../gap.js';
import type { Library } from '../library.js';
import { SALT_LIMITS } from '../limits.js';
import { itemsAt, mapNode, merge, type Node, nodeAt, type Scalar } from '../node.js';
import { readYaml } from '../yaml.js';
import { serviceClass } from './service-classes.js';

export function isReclass(document: Node): boolean {
  return document.kind === 'map' && ['classes', 'parameters'].some((key) => document.entries.has(key));
}

export class ClassReader {
  /** The classes that are neither at hand nor a formula's own. */
  readonly missing = new Map<string, Scalar>();
  private readonly documents = new Map<InputFile, Node | undefined>();

  constructor(private readonly library: Library) {}

  /** The parameters of a node or class, over those of its classes. References are left for later. */
  parameters(document: Node): Node {
    const layers = this.ancestry(document, new Set(), 0);
    return [...automatic(document), ...layers].reduce(
      (all, layer) => merge(all, layer, 'append'),
      mapNode(document.at),
    );
  }

  /** Depth first, and each class once, as reclass has it. */
  private ancestry(document: Node, seen: Set<string>, depth: number): Node[] {
    if (depth > SALT_LIMITS.hops) {
      throw fatal(document.at, `classes are nested deeper than the limit of ${SALT_LIMITS.hops}`, EXACT_RECLASS_ROUTE);
    }
    const classes = nodeAt(document, ['classes']);
    const inherited = (classes?.kind === 'scalar' ? [classes] : itemsAt(document, 'classes')).flatMap((item) => {
      if (item.kind === 'unknown') return item;
      if (item.kind !== 'scalar' || seen.has(item.text)) return [];
      seen.add(item.text);
      return this.inherit(item, seen, depth);
    });
    const own = nodeAt(document, ['parameters']);
    return own ? [...inherited, own] : inherited;
  }

  private inherit(name: Scalar, seen: Set<string>, depth: number): Node[] {
    const path = name.text.replace(/^\.+/, '').replaceAll('.', '/');
    const endings = ['.yml', '/init.yml', '.yaml', '/init.yaml'];
    const paths = ['classes/', ''].flatMap((root) => endings.map((ending) => root + path + ending));
    const file = this.library.find(paths, name.at.file);
    if (!file) {
      const own = serviceClass(name.text, name.at);
      if (!own && !this.missing.has(name.text)) this.missing.set(name.text, name);
      return own ? [own] : [];
    }
    if (!this.documents.has(file))
      this.documents.set(file, readYaml({ file: file.name, text: file.text, lastKeyWins: true })[0]);
    const document = this.documents.get(file);
    return document ? this.ancestry(document, seen, depth + 1) : [];
  }
}

export function describeMissing(classes: Scalar[]): string {
  const names = classes.slice(0, 5).map(({ text }) => quoted(text));
  const more = classes.length > names.length ? ` and ${classes.length - names.length} more` : '';
  return `${classes.length > 1 ? 'the classes' : 'the class'} ${names.join(', ')}${more} could not be found`;
}

/** reclass names a node after its file. */
export function nodeName(file: string): string | undefined {
  return resolve(file).split(sep).slice(-3, -1).includes('nodes') ? basename(file).replace(/\.ya?ml$/, '') : undefined;
}

function automatic({ at }: Node): Node[] {
  const full = nodeName(at.file);
  if (full === undefined) return [];
  const names = Object.entries({ full, short: full.replace(/\..*/, '') });
  const name = mapNode(
    at,
    names.map(([key, text]) => [key, { kind: 'scalar', text, plain: false, at }]),
  );
  return [mapNode(at, [['_reclass_', mapNode(at, [['name', name]])]])];
}
