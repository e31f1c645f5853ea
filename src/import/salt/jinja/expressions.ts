import { quoted } from '../../../util/words.js';
import type { ImportError } from '../../remarks.js';
import { SALT_LIMITS } from '../limits.js';
import { syntaxError, type Token } from './lexer.js';
import type { Arguments, Expression } from './syntax.js';

const CONSTANTS = new Map<string, boolean | null>([
  ['true', true],
  ['True', true],
  ['false', false],
  ['False', false],
  ['none', null],
  ['None', null],
]);
const COMPARISONS = ['==', '!=', '<=', '>=', '<', '>', 'in'];
/** From the loosest to the tightest. */
const ARITHMETIC = [['+', '-'], ['~'], ['*', '/', '//', '%'], ['**']];
const NONE: Expression = { type: 'literal', value: null };

/** Parses the tokens of one tag. */
export class ExpressionParser {
  private position = 0;
  private depth = 0;

  constructor(
    private readonly tokens: Token[],
    private readonly file: string,
    readonly line: number,
  ) {}

  get done(): boolean {
    return this.position >= this.tokens.length;
  }

  /** Takes the next token if it is one of these words or symbols. */
  skip(...texts: string[]): string | undefined {
    const text = texts.find((candidate) => this.sees(candidate));
    if (text) this.position++;
    return text;
  }

  expect(text: string): void {
    if (!this.skip(text)) throw this.unexpected(quoted(text));
  }

  name(): string {
    const token = this.tokens[this.position];
    if (token?.kind !== 'name') throw this.unexpected('a name');
    this.position++;
    return token.text;
  }

  end(): void {
    if (!this.done) throw this.unexpected('the end of the tag');
  }

  /** An expression, or several with commas between them. `for` keeps the `if` that follows for itself. */
  tuple(item: () => Expression = () => this.expression()): Expression {
    const first = item();
    if (!this.sees(',')) return first;
    const items = [first];
    while (this.skip(',') && !this.done && !this.sees(')')) items.push(item());
    return { type: 'tuple', items };
  }

  expression(): Expression {
    let yes = this.or();
    while (this.skip('if')) {
      const condition = this.or();
      const no = this.skip('else') ? this.nested(() => this.expression()) : undefined;
      yes = { type: 'choice', condition, yes, no };
    }
    return yes;
  }

  or(): Expression {
    let left = this.and();
    while (this.skip('or')) left = { type: 'or', left, right: this.and() };
    return left;
  }

  private and(): Expression {
    let left = this.not();
    while (this.skip('and')) left = { type: 'and', left, right: this.not() };
    return left;
  }

  private not(): Expression {
    return this.skip('not') ? { type: 'not', of: this.nested(() => this.not()) } : this.comparison();
  }

  /** `a < b < c` means `a < b and b < c`. */
  private comparison(): Expression {
    let left = this.arithmetic(0);
    let chain: Expression | undefined;
    for (;;) {
      const negated = this.sees('in', 1) && this.skip('not');
      const operator = this.skip(...COMPARISONS);
      if (!operator) return chain ?? left;
      const right = this.arithmetic(0);
      const compared: Expression = { type: 'binary', operator, left, right };
      const link: Expression = negated ? { type: 'not', of: compared } : compared;
      chain = chain ? { type: 'and', left: chain, right: link } : link;
      left = right;
    }
  }

  private arithmetic(level: number): Expression {
    const operators = ARITHMETIC[level];
    if (!operators) return this.filtered(this.signed());
    let left = this.arithmetic(level + 1);
    for (let operator = this.skip(...operators); operator; operator = this.skip(...operators)) {
      left = { type: 'binary', operator, left, right: this.arithmetic(level + 1) };
    }
    return left;
  }

  private signed(): Expression {
    return this.nested(() => (this.skip('-') ? { type: 'negative', of: this.signed() } : this.postfix(this.primary())));
  }

  private filtered(operand: Expression): Expression {
    for (let of = operand; ; ) {
      if (this.skip('|')) of = { type: 'filter', name: this.name(), of, ...(this.arguments() ?? noArguments()) };
      else if (this.skip('is')) of = this.test(of);
      else return of;
    }
  }

  private test(of: Expression): Expression {
    const negated = this.skip('not');
    const test: Expression = { type: 'test', name: this.name(), of, ...(this.arguments() ?? this.bareArgument()) };
    return negated ? { type: 'not', of: test } : test;
  }

  /** As in `is divisibleby 3`. */
  private bareArgument(): Arguments {
    const next = this.tokens[this.position];
    const starts = next?.kind === 'symbol' ? this.sees('[') || this.sees('{') : next !== undefined;
    if (!starts || ['else', 'or', 'and'].some((word) => this.sees(word))) return noArguments();
    return { positional: [this.signed()], named: [] };
  }

  private postfix(operand: Expression): Expression {
    for (let of = operand; ; ) {
      if (this.skip('.')) {
        const isIndex = this.tokens[this.position]?.kind === 'integer';
        of = { type: 'item', of, key: isIndex ? this.primary() : { type: 'literal', value: this.name() } };
      } else if (this.skip('[')) {
        of = this.subscript(of);
      } else {
        const called = this.arguments();
        if (!called) return of;
        of = { type: 'call', callee: of, ...called };
      }
    }
  }

  private subscript(of: Expression): Expression {
    const bound = () => (this.sees(':') || this.sees(']') ? NONE : this.expression());
    const key = this.sees(':') ? NONE : this.expression();
    const bounds = [key];
    while (bounds.length < 3 && this.skip(':')) bounds.push(bound());
    this.expect(']');
    return bounds.length === 1 ? { type: 'item', of, key } : { type: 'slice', of, bounds };
  }

  private arguments(): Arguments | undefined {
    if (!this.skip('(')) return undefined;
    const { positional, named } = noArguments();
    this.listUntil(')', () => {
      if (this.skip('*', '**')) {
        this.expression();
        positional.push({ type: 'unsupported', construct: 'unpacking arguments with * or **' });
      } else if (this.sees('=', 1)) {
        const name = this.name();
        this.expect('=');
        named.push([name, this.expression()]);
      } else positional.push(this.expression());
    });
    return { positional, named };
  }

  private primary(): Expression {
    if (this.skip('[')) return { type: 'list', items: this.listUntil(']', () => this.expression()) };
    if (this.skip('{')) return { type: 'dict', entries: this.listUntil('}', () => this.entry()) };
    if (this.skip('(')) {
      const inner: Expression = this.sees(')') ? { type: 'tuple', items: [] } : this.tuple();
      this.expect(')');
      return inner;
    }
    const token = this.tokens[this.position];
    if (!token || token.kind === 'symbol') throw this.unexpected('a value');
    this.position++;
    const digits = token.text.replaceAll('_', '');
    if (token.kind === 'integer') return { type: 'literal', value: BigInt(digits) };
    if (token.kind === 'float') return { type: 'literal', value: Number(digits) };
    if (token.kind === 'string') return { type: 'literal', value: token.text + this.adjacentStrings() };
    const constant = CONSTANTS.get(token.text);
    return constant === undefined ? { type: 'name', name: token.text } : { type: 'literal', value: constant };
  }

  private adjacentStrings(): string {
    let text = '';
    while (this.tokens[this.position]?.kind === 'string') text += this.tokens[this.position++]?.text;
    return text;
  }

  private entry(): [Expression, Expression] {
    const key = this.expression();
    this.expect(':');
    return [key, this.expression()];
  }

  private listUntil<T>(closing: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.skip(closing)) {
      items.push(this.nested(item));
      if (!this.sees(closing)) this.expect(',');
    }
    return items;
  }

  private nested<T>(parse: () => T): T {
    if (++this.depth > SALT_LIMITS.nesting) {
      throw syntaxError(this.file, this.line, `nested deeper than the limit of ${SALT_LIMITS.nesting} levels`);
    }
    const parsed = parse();
    this.depth--;
    return parsed;
  }

  private sees(text: string, ahead = 0): boolean {
    const token = this.tokens[this.position + ahead];
    return token?.text === text && token.kind !== 'string';
  }

  /** A string is not shown: it may be a secret. */
  private unexpected(expected: string): ImportError {
    const token = this.tokens[this.position];
    const found = !token ? 'the end of the tag' : token.kind === 'string' ? 'a string' : quoted(token.text);
    return syntaxError(this.file, this.line, `expected ${expected}, found ${found}`);
  }
}

function noArguments(): Arguments {
  return { positional: [], named: [] };
}
