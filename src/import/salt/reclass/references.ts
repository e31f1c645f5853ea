import type { Place } from '../../model.js';
import type { Outside } from '../../outside.js';
import { fatal } from '../../remarks.js';
import { EXACT_RECLASS_ROUTE, type Gap } from '../gap.js';
import { str } from '../jinja/values.js';
import { SALT_LIMITS } from '../limits.js';
import { fault, type Node, nodeAt, type Scalar, unsupported } from '../node.js';
import { scalarValue } from '../scalars.js';

/** In a plain pillar only this shape is taken for a reference, so that a shell's `${HOME}` stays text. */
const PASTED_REFERENCE = /\$\{[\w-]+(:[a-z_][\w-]*)+\}/i;

/** Replaces `${a:b}` with the value at that path, as reclass does once a node's classes are merged. */
export class References {
  private steps = 0;
  private readonly open = new Set<Node>();

  constructor(
    private readonly root: Node,
    private readonly outside: Outside,
    private readonly isReclass: boolean,
  ) {}

  /** What `--set` gives, or else the parameters. */
  lookUp(path: string, at: Place): Node | undefined {
    const spellings = [path, path.replaceAll(':', '.'), ownName(path)];
    const text = spellings.map((name) => this.outside.find(name)).find((value) => value !== undefined);
    if (text !== undefined) return { kind: 'scalar', text, plain: true, at };
    let node: Node | undefined = this.root;
    for (const key of path.split(':')) node = nodeAt(node?.kind === 'scalar' ? this.resolve(node) : node, [key]);
    return node && this.resolve(node);
  }

  private resolve(node: Node): Node {
    this.spend(1, node.at);
    if (this.open.has(node)) return fault(node.at, 'this reference leads back to itself');
    if (this.open.size > SALT_LIMITS.hops) return this.tooDeep(node.at);
    this.open.add(node);
    const resolved = this.resolveInside(node);
    this.open.delete(node);
    return resolved;
  }

  private resolveInside(node: Node): Node {
    if (node.kind === 'list') return { ...node, items: node.items.map((item) => this.resolve(item)) };
    if (node.kind === 'map') {
      return { ...node, entries: new Map([...node.entries].map(([key, child]) => [key, this.resolve(child)])) };
    }
    if (node.kind !== 'scalar') return node;
    this.spend(node.text.length / 64, node.at);
    if (this.isReclass && /(?<!\\)\$\[/.test(node.text)) return unsupported(node.at, 'an inventory query $[…]');
    return (this.isReclass ? /\$\{/ : PASTED_REFERENCE).test(node.text) ? this.interpolate(node) : node;
  }

  private interpolate(scalar: Scalar): Node {
    const { at } = scalar;
    // One list of parts for the text, and one for each reference that is open.
    const levels: Node[][] = [[]];
    for (const piece of scalar.text.split(/(\\\$\{|\$\{|\})/).filter(Boolean)) {
      const inner = piece === '}' && levels.length > 1 ? levels.pop() : undefined;
      if (inner) levels.at(-1)?.push(this.follow(this.joined(inner, scalar), scalar));
      else if (piece !== '${')
        levels.at(-1)?.push({ kind: 'scalar', text: piece.replace(/^\\(?=\$\{$)/, ''), plain: false, at });
      else if (levels.push([]) > SALT_LIMITS.hops) return this.tooDeep(at);
    }
    const [parts = [], unclosed] = levels;
    if (unclosed) return fault(at, 'a reference is not closed');
    const [whole, more] = parts;
    return whole && !more ? { ...whole, implied: scalar.implied } : this.joined(parts, scalar);
  }

  private follow(path: Node, { at, implied }: Scalar): Node {
    if (path.kind !== 'scalar') return path;
    const alternatives = implied ? path.text.split('|') : [path.text];
    for (const alternative of alternatives) {
      const found = this.lookUp(alternative, at);
      if (found) return found;
    }
    return { kind: 'unknown', gaps: [{ kind: 'value', name: ownName(alternatives[0] ?? ''), at }], at };
  }

  private joined(parts: Node[], scalar: Scalar): Node {
    const gaps = new Set<Gap>();
    let text = '';
    for (const part of parts) {
      if (part.kind === 'scalar') text += typeof scalarValue(part) === 'boolean' ? str(scalarValue(part)) : part.text;
      else {
        const cause = part.kind === 'unknown' ? part : fault(scalar.at, 'a reference inside text leads to no text');
        for (const gap of cause.gaps) gaps.add(gap);
      }
    }
    this.spend(gaps.size + text.length / 64, scalar.at);
    return gaps.size > 0 ? { kind: 'unknown', gaps: [...gaps], at: scalar.at } : { ...scalar, text, plain: false };
  }

  private tooDeep(at: Place): Node {
    return fault(at, `references lead further than the limit of ${SALT_LIMITS.hops} hops`);
  }

  private spend(steps: number, at: Place): void {
    this.steps += steps;
    if (this.steps > SALT_LIMITS.values) {
      throw fatal(at, `references expand to more than the limit of ${SALT_LIMITS.values} values`, EXACT_RECLASS_ROUTE);
    }
  }
}

function ownName(path: string): string {
  return path.replace(/^_param:/, '');
}
