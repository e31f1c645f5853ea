import { quoted } from '../../../util/words.js';
import { fatal, type ImportError } from '../../remarks.js';
import { EXACT_ROUTE } from '../gap.js';

export interface Token {
  kind: 'name' | 'string' | 'integer' | 'float' | 'symbol';
  text: string;
}

/** A stretch of plain text, a `{{ … }}` or a `{% … %}`. */
export type Piece = { line: number } & ({ kind: 'text'; text: string } | { kind: 'print' | 'tag'; tokens: Token[] });

const OPENING = /\{([{%#])([-+]?)/g;
const RAW = /\s*raw\s*(-?)%\}/y;
const END_RAW = /\{%([-+]?)\s*endraw\s*([-+]?)%\}/g;
const CLOSING = { '{': /(-?)\}\}/y, '%': /([-+]?)%\}/y };
const SPACE = /\s*/y;
const TOKENS: [Token['kind'], RegExp][] = [
  ['name', /[\p{L}_][\p{L}\p{N}_]*/uy],
  ['float', /(?<!\.)\d[\d_]*(?:(?:\.\d[\d_]*)?e[+-]?\d+|\.\d[\d_]*)/iy],
  ['integer', /0x[\da-f]{1,40}|0o[0-7]{1,40}|0b[01]{1,40}|[1-9](?:_?\d){0,40}|0+/iy],
  ['symbol', /\/\/|\*\*|[=!<>]=|[-+*/%~|.,:=<>()[\]{}]/y],
];
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', '\n': '', '\\': '\\', "'": "'", '"': '"' };

export function syntaxError(file: string, line: number, problem: string): ImportError {
  return fatal({ file, line }, `invalid Jinja: ${problem}`, `Correct it, unless Salt accepts the file. ${EXACT_ROUTE}`);
}

export function lex(file: string, text: string): Piece[] {
  return new Lexer(file, text).run();
}

class Lexer {
  private readonly pieces: Piece[] = [];
  private offset = 0;
  private line = 1;

  constructor(
    private readonly file: string,
    private readonly text: string,
  ) {}

  run(): Piece[] {
    for (let opening = this.find(OPENING); opening; opening = this.find(OPENING)) {
      this.textBefore(opening, opening[2]);
      const raw = opening[1] === '%' && this.take(RAW);
      if (raw) this.raw(raw[1]);
      else if (opening[1] === '#') this.comment();
      else this.tag(opening[1] === '{' ? '{' : '%');
    }
    this.pieces.push({ kind: 'text', text: this.text.slice(this.offset), line: this.line });
    return this.pieces;
  }

  private raw(sign: string | undefined): void {
    this.trimAfter(sign);
    const end = this.find(END_RAW);
    if (!end) throw syntaxError(this.file, this.line, '{% raw %} has no {% endraw %}');
    this.textBefore(end, end[1]);
    this.trimAfter(end[2]);
  }

  private comment(): void {
    const end = this.find(/(-?)#\}/g);
    if (!end) throw syntaxError(this.file, this.line, '{# has no #}');
    this.moveTo(end.index + end[0].length);
    this.trimAfter(end[1]);
  }

  private tag(opening: '{' | '%'): void {
    const { line } = this;
    const tokens: Token[] = [];
    // Inside brackets, `}}` closes two dictionaries and not the tag.
    for (let brackets = 0; ; ) {
      this.take(SPACE);
      const closing = brackets <= 0 && this.take(CLOSING[opening]);
      if (closing) {
        this.pieces.push({ kind: opening === '{' ? 'print' : 'tag', tokens, line });
        this.trimAfter(closing[1]);
        return;
      }
      const token = this.token();
      if (!token) {
        const next = this.text[this.offset];
        throw syntaxError(this.file, line, `{${opening} is not closed${next ? ` before ${quoted(next)}` : ''}`);
      }
      if (token.kind === 'symbol') brackets += Number('([{'.includes(token.text)) - Number(')]}'.includes(token.text));
      tokens.push(token);
    }
  }

  private token(): Token | undefined {
    for (const [kind, pattern] of TOKENS) {
      const match = this.take(pattern);
      if (match) return { kind, text: match[0] };
    }
    return this.string();
  }

  private string(): Token | undefined {
    const quote = this.text[this.offset];
    if (quote !== '"' && quote !== "'") return undefined;
    let end = this.offset + 1;
    while (end < this.text.length && this.text[end] !== quote) end += this.text[end] === '\\' ? 2 : 1;
    if (end >= this.text.length) return undefined;
    const text = this.text
      .slice(this.offset + 1, end)
      .replace(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|[\s\S])/g, (whole, code: string) =>
        code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? whole),
      );
    this.moveTo(end + 1);
    return { kind: 'string', text };
  }

  private textBefore(match: RegExpExecArray, sign: string | undefined): void {
    const text = this.text.slice(this.offset, match.index);
    this.pieces.push({ kind: 'text', text: sign === '-' ? text.trimEnd() : text, line: this.line });
    this.moveTo(match.index + match[0].length);
  }

  private trimAfter(sign: string | undefined): void {
    if (sign === '-') this.take(SPACE);
  }

  private find(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.offset;
    return pattern.exec(this.text);
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    const match = this.find(pattern);
    if (match) this.moveTo(this.offset + match[0].length);
    return match;
  }

  private moveTo(offset: number): void {
    for (; this.offset < offset; this.offset++) if (this.text[this.offset] === '\n') this.line++;
  }
}
