import type { InputFile } from '../input.js';
import type { Place } from '../model.js';
import { ExpressionParser, NAME } from './expressions.js';
import { Scanner } from './scanner.js';
import {
  type Attribute,
  type Body,
  type Expression,
  INCLUDES,
  literalText,
  type Manifest,
  plainName,
} from './syntax.js';

const RESOURCE =
  /@{0,2}(?!(?:if|unless|case|else|elsif|true|false|undef|default)\b)(?:::)?[a-z_]\w*(?:::\w+)*(?=\s*\{)/y;
/** The functions that need no brackets. */
const STATEMENT_CALL =
  /(?:include|contain|require|realize|tag|debug|info|notice|warning|err|fail)(?=[ \t]+[^\s({=]|\s*['"$])/y;

/** Reads all of the language, so that what concerns other resources is never in the way. */
export function parseManifest(file: InputFile): Manifest {
  return new ManifestParser(new Scanner(file)).parse();
}

class ManifestParser extends ExpressionParser {
  private readonly manifest: Manifest = {
    statements: [],
    classes: new Map(),
    defines: new Map(),
    nodes: [],
    mentions: new Set(),
  };

  parse(): Manifest {
    while (!this.scanner.atEnd()) this.manifest.statements.push(...this.statement());
    return this.manifest;
  }

  protected block(): Expression {
    return this.scanner.nested(() => {
      const place = this.scanner.place();
      const items: Expression[] = [];
      this.scanner.expect('{');
      while (!this.scanner.take('}'))
        items.push(...(this.scanner.atEnd() ? this.scanner.fail('a closing "}"', place) : this.statement()));
      return { kind: 'block', items, place };
    });
  }

  /** Order does not matter here, so a chain of arrows is just its links. */
  private statement(): Expression[] {
    if (this.scanner.take(';') || this.definition()) return [];
    const links = [this.link()];
    while (this.scanner.take(/[-~]>|<[-~]/y)) links.push(this.link());
    for (const link of links) this.noteMentions(link);
    return links;
  }

  private definition(): boolean {
    const { scanner, manifest } = this;
    const keyword = scanner.take(/(?:class|define|function)(?=\s+[:a-z])|node(?=\s+[\w/]|\s*['"])|type(?=\s+[A-Z])/y);
    if (keyword === 'node') manifest.nodes.push({ names: this.nodeNames(), block: this.block() });
    else if (keyword === 'type') this.expression();
    else if (keyword) {
      const name = plainName(scanner.expect(NAME, 'a name'));
      const parameters = scanner.take('(') ? this.parameters(')') : [];
      const parent = scanner.take(/inherits\b/y) && plainName(scanner.expect(NAME, "a class's name"));
      if (parent) manifest.mentions.add(parent);
      if (scanner.take('>>')) this.expression();
      const body: Body = { parameters, parent, block: this.block() };
      if (keyword !== 'function') (keyword === 'class' ? manifest.classes : manifest.defines).set(name, body);
    }
    return keyword !== undefined;
  }

  private nodeNames(): Expression[] {
    const names: Expression[] = [];
    do {
      const place = this.scanner.place();
      const dotted = this.scanner.take(/[\w-]+(?:\.[\w-]+)+/y);
      names.push(dotted ? { kind: 'literal', value: dotted, place } : this.expression());
    } while (this.scanner.take(',') && !this.scanner.sees('{'));
    return names;
  }

  private link(): Expression {
    const { scanner } = this;
    const place = scanner.place();
    const name = scanner.take(STATEMENT_CALL);
    if (name) {
      const args = [this.expression()];
      while (scanner.take(',')) args.push(this.expression());
      return { kind: 'call', name, args, place };
    }
    const type = scanner.take(RESOURCE);
    if (type) return this.resource(type, place);
    const expression = this.expression();
    const named = expression.kind === 'index' ? expression.target : expression;
    if (named.kind !== 'type' || !scanner.take('{')) return expression;
    if (named.name === 'Resource' && !scanner.sees(/(\w+|\*)\s*[=+]>|\}/y)) {
      this.bodies();
      return { kind: 'unsupported', construct: 'a resource of a computed type', place };
    }
    const attributes = this.attributes();
    scanner.expect('}');
    return { kind: 'amendment', type: plainName(named.name), attributes, place };
  }

  private resource(written: string, place: Place): Expression {
    this.scanner.expect('{');
    const type = plainName(written.replace(/^@+/, ''));
    return { kind: 'resource', type, virtual: written.startsWith('@'), bodies: this.bodies(), place };
  }

  private bodies(): { title: Expression; attributes: Attribute[] }[] {
    const bodies: { title: Expression; attributes: Attribute[] }[] = [];
    do {
      const title = this.expression();
      this.scanner.expect(':');
      bodies.push({ title, attributes: this.attributes() });
    } while (this.scanner.take(';') && !this.scanner.sees('}'));
    this.scanner.expect('}', '"," or "}"');
    return bodies;
  }

  private attributes(): Attribute[] {
    const attributes: Attribute[] = [];
    while (!this.scanner.sees(/[;}]/y)) {
      const place = this.scanner.place();
      const name = this.scanner.expect(/[\w-]+|\*/y, "a parameter's name");
      this.scanner.expect(/[=+]>/y, '"=>"');
      attributes.push({ name, value: this.expression(), place });
      if (!this.scanner.take(',')) break;
    }
    return attributes;
  }

  private noteMentions(link: Expression): void {
    const included = link.kind === 'call' && INCLUDES.test(link.name) ? link.args : [];
    const declared = link.kind === 'resource' && link.type === 'class' ? link.bodies.map(({ title }) => title) : [];
    for (const name of [...included, ...declared].flatMap((each) => literalText(each) ?? []))
      this.manifest.mentions.add(plainName(name));
  }
}
