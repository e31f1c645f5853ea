import {
  Composer,
  type CST,
  isAlias,
  isMap,
  isScalar,
  Lexer,
  LineCounter,
  type ParsedNode,
  Parser,
  type YAMLMap,
} from 'yaml';
import { PASTE_HINTS } from '../../spec/syntax.js';
import { quoted } from '../../util/words.js';
import type { Place } from '../model.js';
import { fatal, type ImportError } from '../remarks.js';
import { indentContinuations } from './continuations.js';
import { type Gap, gapsIn } from './gap.js';
import { SALT_LIMITS } from './limits.js';
import { fault, gapsWithin, type Node, unsupported } from './node.js';

export interface YamlSource {
  file: string;
  text: string;
  /** For rendered text: the template's line behind each line, and what the holes stand for. */
  lines?: number[];
  holes?: Gap[][];
  /** Salt refuses a key that is set twice; reclass takes the last. */
  lastKeyWins?: boolean;
}

const NULL = /^(|~|null|Null|NULL)$/;
const STRING_TAG = /^tag:yaml\.org,2002:(str|python\/(str|unicode))$/;
const OTHER_TAG = /^(!|tag:yaml\.org,2002:(int|float|bool|null|map|seq|merge))$/;
const TOKENS_PER_VALUE = 5;

/** The documents that hold something. */
export function readYaml(source: YamlSource): Node[] {
  const documents = new YamlReader(source).read();
  if (Array.isArray(documents)) return documents;
  const repaired = new YamlReader({ ...source, text: indentContinuations(source.text) }).read();
  if (Array.isArray(repaired)) return repaired;
  throw repaired;
}

class YamlReader {
  private readonly counter = new LineCounter();
  private readonly anchors = new Map<string, { node: Node; size: number }>();
  private size = 0;

  constructor(private readonly source: YamlSource) {}

  read(): Node[] | ImportError {
    const composer = new Composer({ schema: 'failsafe', merge: false, uniqueKeys: false, resolveKnownTags: false });
    const nodes: Node[] = [];
    for (const { errors, contents } of composer.compose(this.tokens())) {
      const [first] = errors;
      if (first) return this.syntaxError(first.pos[0], first.message);
      if (contents) nodes.push(this.convert(contents, this.placeAt(contents.range[0])));
    }
    return nodes.filter(({ kind }) => kind !== 'null');
  }

  private *tokens(): Generator<CST.Token> {
    const parser = new Parser(this.counter.addNewLine);
    this.counter.addNewLine(0);
    let count = 0;
    for (const lexeme of new Lexer().lex(this.source.text)) {
      yield* parser.next(lexeme);
      if (parser.stack.length > SALT_LIMITS.nesting) {
        const message = `the YAML is nested deeper than the limit of ${SALT_LIMITS.nesting} levels`;
        throw fatal(this.placeAt(parser.offset), message, 'Look for unclosed brackets.');
      }
      if (++count > SALT_LIMITS.values * TOKENS_PER_VALUE) throw this.tooLarge(this.placeAt(parser.offset));
    }
    yield* parser.end();
  }

  /** `at` is the line of the key, which is the one that names a map or a list. */
  private convert(written: ParsedNode | null, at: Place): Node {
    if (!written) return { kind: 'null', at };
    const before = this.size++;
    const anchored = isAlias(written) ? this.anchors.get(written.source) : undefined;
    this.size += anchored?.size ?? 0;
    if (this.size > SALT_LIMITS.values) throw this.tooLarge(at);
    if (isAlias(written))
      return anchored?.node ?? fault(at, `the alias ${quoted(written.source)} has no anchor before it`);
    const node = this.content(written, at);
    if (written.anchor) this.anchors.set(written.anchor, { node, size: this.size - before });
    return node;
  }

  private content(written: Exclude<ParsedNode, { source: string; resolve: unknown }>, at: Place): Node {
    const isString = STRING_TAG.test(written.tag ?? '');
    if (written.tag && !isString && !OTHER_TAG.test(written.tag)) return unsupported(at, 'a YAML tag');
    if (isMap(written)) return this.map(written as YAMLMap.Parsed, at);
    if (!isScalar(written)) {
      const items = written.items.map((item) => this.convert(item, this.placeAt(item.range[0])));
      return { kind: 'list', items, at };
    }
    const text = written.source;
    const plain = written.type === 'PLAIN' && !isString;
    const gaps = gapsIn(text, this.source.holes ?? []);
    if (gaps.length > 0) return { kind: 'unknown', gaps, at };
    if (text.includes('-----BEGIN PGP MESSAGE-----')) return unsupported(at, 'a value encrypted with GPG');
    return plain && NULL.test(text) ? { kind: 'null', at } : { kind: 'scalar', text, plain, at };
  }

  private map({ items }: YAMLMap.Parsed, at: Place): Node {
    const [inherited, own] = [new Map<string, Node>(), new Map<string, Node>()];
    const causes: Node[] = [];
    for (const pair of items) {
      const place = pair.key ? this.placeAt(pair.key.range[0]) : at;
      const [key, value] = [this.convert(pair.key, place), this.convert(pair.value, place)];
      if (key.kind === 'unknown') causes.push(key);
      else if (key.kind === 'map') causes.push(fault(place, '{{ … }} is not evaluated in this file'));
      else if (key.kind !== 'scalar') causes.push(fault(place, 'a key must be text'));
      else if (key.text === '<<' && key.plain) {
        for (const base of (value.kind === 'list' ? value.items : [value]).toReversed()) {
          if (base.kind === 'map') for (const [name, node] of base.entries) inherited.set(name, node);
          else causes.push(base.kind === 'unknown' ? base : fault(place, '<< merges maps only'));
        }
      } else {
        const twice = own.has(key.text) && !this.source.lastKeyWins;
        own.set(key.text, twice ? fault(place, `${quoted(key.text)} is set twice, which Salt refuses`) : value);
      }
    }
    return causes.length > 0
      ? { kind: 'unknown', gaps: causes.flatMap(gapsWithin), at }
      : { kind: 'map', entries: new Map([...inherited, ...own]), at };
  }

  private placeAt(offset: number): Place {
    const { line } = this.counter.linePos(offset);
    return { file: this.source.file, line: this.source.lines?.[line - 1] ?? line };
  }

  /** The library's message may go on to quote the text, which may be a secret. */
  private syntaxError(offset: number, message: string): ImportError {
    const { line } = this.counter.linePos(offset);
    const near = this.source.text.split('\n', line + 1).slice(-3);
    const hint =
      PASTE_HINTS.find(([pattern]) => near.some((text) => pattern.test(text)))?.[1] ??
      'Check the indentation, brackets and quotes on this line and the one before it.';
    return fatal(this.placeAt(offset), `invalid YAML: ${message.replace(/: .*| \\.*/s, '')}`, hint);
  }

  private tooLarge(at: Place): ImportError {
    const message = `the YAML holds more than the limit of ${SALT_LIMITS.values} values, with its aliases expanded`;
    return fatal(at, message, "Take only what matters: `salt '*' pillar.item etcd kubernetes linux --out=json`.");
  }
}
