import type { Place } from '../model.js';
import type { Scanner } from './scanner.js';
import { doubleQuoted, heredoc, singleQuoted, VARIABLE_NAME } from './strings.js';
import type { Body, Branch, Expression } from './syntax.js';

export const NAME = /(?:::)?[a-z_]\w*(?:::[a-z_]\w*)*/y;
const BARE_WORD = /(?:::)?[a-z_](?:[\w-]*\w)?(?:::[a-z_](?:[\w-]*\w)?)*/y;
const TYPE = /(?:::)?[A-Z]\w*(?:::[A-Z]\w*)*/y;
const COLLECTOR_QUERY = /<<?\|[\s\S]*?\|>>?/y;
const CONSTANTS = new Map<string, boolean | null>([
  ['true', true],
  ['false', false],
  ['undef', null],
]);
const OPERATOR =
  /or\b|and\b|in\b|\?|[=!]~|[=!]=|<<(?!\|)|>>|[<>]=|<(?![-~|<])|>|\+(?![>=])|-(?![>=])|[/%]|\*(?!\s*=>)/y;
/** Loosest first. */
const PRECEDENCE = ['or', 'and', '?', '< > <= >=', '== !=', '<< >>', '+ -', '* / %', '=~ !~', 'in'].map((level) =>
  level.split(' '),
);

/** The grammar of expressions. That of statements extends it, since blocks hold statements. */
export abstract class ExpressionParser {
  constructor(protected readonly scanner: Scanner) {}

  protected abstract block(): Expression;

  protected expression(): Expression {
    return this.scanner.nested(() => {
      const target = this.binary(0);
      return this.scanner.take(/=(?![=>~])/y)
        ? { kind: 'assign', target, value: this.expression(), place: target.place }
        : target;
    });
  }

  protected parameters(end: string): Body['parameters'] {
    return this.scanner.list(end, () => {
      if (this.scanner.sees(TYPE)) this.postfix(this.primary());
      this.scanner.take('*');
      const place = this.scanner.place();
      this.scanner.expect('$');
      const name = this.scanner.expect(/\w+/y, "a parameter's name");
      return { name, place, fallback: this.scanner.take('=') ? this.expression() : undefined };
    });
  }

  private binary(loosest: number): Expression {
    const { scanner } = this;
    let left = this.unary();
    while (scanner.sees(OPERATOR)) {
      const [start, place] = [scanner.at, scanner.place()];
      const operator = scanner.expect(OPERATOR);
      const level = PRECEDENCE.findIndex((operators) => operators.includes(operator));
      if (level < loosest) {
        scanner.at = start;
        break;
      }
      left =
        operator === '?'
          ? this.postfix(this.selector(left))
          : { kind: 'binary', operator, left, right: this.binary(level + 1), place };
    }
    return left;
  }

  private unary(): Expression {
    const place = this.scanner.place();
    const operator = this.scanner.take(/[-!*]/y);
    if (!operator) return this.postfix(this.primary());
    const operand = this.scanner.nested(() => this.unary());
    if (operator === '!') return { kind: 'not', operand, place };
    if (operator === '*') return { kind: 'unsupported', construct: 'the splat operator', place };
    return { kind: 'binary', operator, left: { kind: 'literal', value: 0, place }, right: operand, place };
  }

  private postfix(start: Expression): Expression {
    const { scanner } = this;
    for (let target = start; ; ) {
      const { place } = target;
      if (scanner.takeAdjacent('['))
        target = { kind: 'index', target, keys: scanner.list(']', () => this.expression()), place };
      else if (scanner.take('.'))
        target = this.call(scanner.place(), scanner.expect(NAME, "a function's name"), [target]);
      else {
        if (target.kind === 'type') scanner.take(COLLECTOR_QUERY);
        return target;
      }
    }
  }

  private call(place: Place, name: string, receiver: Expression[]): Expression {
    const { scanner } = this;
    const args = [...receiver, ...(scanner.take('(') ? scanner.list(')', () => this.expression()) : [])];
    const lambda = scanner.take(/\|(?=\s*[$|*A-Z])/y)
      ? { parameters: this.parameters('|'), block: this.block() }
      : undefined;
    return { kind: 'call', name: name.replace(/^::/, ''), args, lambda, place };
  }

  private primary(): Expression {
    const { scanner } = this;
    const place = scanner.place();
    if (scanner.take('$'))
      return { kind: 'variable', name: scanner.consume(VARIABLE_NAME) ?? scanner.fail("a variable's name"), place };
    if (scanner.take("'")) return singleQuoted(scanner, place);
    if (scanner.take('"')) return doubleQuoted(scanner, place, () => this.embedded());
    if (scanner.take('@(')) return heredoc(scanner, place);
    if (scanner.take('[')) return { kind: 'array', items: scanner.list(']', () => this.expression()), place };
    if (scanner.take('{')) return { kind: 'hash', entries: scanner.list('}', () => this.pair()), place };
    if (scanner.take('(')) return this.closed(this.expression(), ')');
    const regex = scanner.take(/\/(?:[^/\\\n]|\\.){0,2000}\//y);
    if (regex) return { kind: 'regex', source: regex.slice(1, -1), place };
    const digits = scanner.take(/0x[\da-f]+\b|\d+(\.\d+)?(e-?\d+)?\b/iy);
    if (digits) return numberOf(digits, place);
    const type = scanner.take(TYPE);
    if (type) return scanner.sees('(') ? this.call(place, type, []) : { kind: 'type', name: type, place };
    return this.word(scanner.expect(BARE_WORD, 'a value'), place);
  }

  private word(word: string, place: Place): Expression {
    if (word === 'if' || word === 'unless') return this.conditional(word, place);
    if (word === 'case') return { kind: 'case', subject: this.expression(), branches: this.branches(), place };
    if (word === 'default') return { kind: 'default', place };
    const constant = CONSTANTS.get(word);
    if (constant !== undefined) return { kind: 'literal', value: constant, place };
    return this.scanner.sees('(') ? this.call(place, word, []) : { kind: 'literal', value: word, place };
  }

  private conditional(keyword: string, place: Place): Expression {
    const condition = this.expression();
    const test: Expression = keyword === 'unless' ? { kind: 'not', operand: condition, place } : condition;
    const yes = this.block();
    const next = this.scanner.place();
    if (this.scanner.take(/elsif\b/y))
      return { kind: 'if', test, yes, no: this.scanner.nested(() => this.conditional('if', next)), place };
    return {
      kind: 'if',
      test,
      yes,
      no: this.scanner.take(/else\b/y) ? this.block() : { kind: 'block', items: [], place },
      place,
    };
  }

  private branches(): Branch[] {
    const branches: Branch[] = [];
    this.scanner.expect('{');
    while (!this.scanner.take('}'))
      branches.push({ options: this.scanner.list(':', () => this.expression()), body: this.block() });
    return branches;
  }

  private selector(subject: Expression): Expression {
    this.scanner.expect('{');
    const branches = this.scanner.list('}', () => this.pair()).map(([option, body]) => ({ options: [option], body }));
    const { place } = subject;
    const failure: Expression = { kind: 'unsupported', construct: 'a selector that matches nothing', place };
    return {
      kind: 'case',
      subject,
      branches: [...branches, { options: [{ kind: 'default', place }], body: failure }],
      place,
    };
  }

  private pair(): [Expression, Expression] {
    const key = this.expression();
    this.scanner.expect('=>');
    return [key, this.expression()];
  }

  /** In `${…}`, a name that stands alone or leads a chain is a variable's. */
  private embedded(): Expression {
    const place = this.scanner.place();
    const name = this.scanner.take(/(?:::)?[a-z_\d]\w*(?:::\w+)*(?=\s*\}|[[.])/y);
    return this.closed(name ? this.postfix({ kind: 'variable', name, place }) : this.expression(), '}');
  }

  private closed(inner: Expression, end: string): Expression {
    this.scanner.expect(end);
    return inner;
  }
}

function numberOf(digits: string, place: Place): Expression {
  const value = Number(digits.replace(/^0(?=\d)/, '0o'));
  const isWhole = /^(0x.*|\d+)$/i.test(digits) && Number.isSafeInteger(value);
  return isWhole
    ? { kind: 'literal', value, place }
    : { kind: 'unsupported', construct: `the number ${digits}`, place };
}
