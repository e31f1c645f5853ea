import type { Place, Remark } from '../model.js';
import { error } from '../remarks.js';
import { Scope } from '../scope.js';
import type { Evaluator } from './evaluator.js';
import { outsideSubset } from './subset.js';
import { type Attribute, type Body, type Expression, plainName } from './syntax.js';
import type { Placed } from './values.js';
import { type Cause, doubted, flattened, textOf, Unknown, unknownIn, unsupported, type Value } from './values.js';

export type Attributes = Map<string, Placed>;

export interface Resource {
  title: string;
  attributes: Attributes;
  place: Place;
}

/** The part of one node's catalog that concerns etcd. */
export class Declarations {
  /** Of the class `etcd`: those written in the manifest, and none for an `include`. */
  etcd?: Resource;
  readonly keys: Resource[] = [];
  /** What must be known before it is certain that these are declared. */
  readonly causes: Cause[] = [];
  readonly remarks: Remark[] = [];
  /** The keys whose lookups took their default. */
  readonly defaulted = new Map<string, Place>();
  private isCertain = false;
  private readonly classes = new Map<string, { scope: Scope<Value>; certain: boolean }>();
  private node?: Scope<Value>;

  constructor(private readonly evaluator: Evaluator) {}

  /** What classes see of variables other than their own. */
  get nodeScope(): Scope<Value> {
    return this.node ?? this.evaluator.top;
  }

  enterNode(): Scope<Value> {
    this.node = new Scope(this.evaluator.top);
    return this.node;
  }

  /** A class that is only referred to is taken to be included somewhere. */
  scopeOf(name: string, place: Place): Scope<Value> | undefined {
    if (!this.classes.has(name) && name !== 'etcd') this.declareClass(name, new Map(), place);
    return this.classes.get(name)?.scope;
  }

  evaluate(expression: Extract<Expression, { kind: 'resource' | 'amendment' }>, scope: Scope<Value>): Value {
    const { type, place } = expression;
    const reference = unsupported('a resource as a value', place);
    if (expression.kind === 'amendment') {
      const matters = type === 'etcd_key' && expression.attributes.some(({ name }) => /^(value|ensure|\*)$/.test(name));
      if (matters) this.causes.push(outsideSubset('a default or override for etcd_key', place));
      return reference;
    }
    if (type !== 'class' && type !== 'etcd_key' && !this.evaluator.site.defines.has(type)) return reference;
    const shared = expression.bodies
      .filter(({ title }) => title.kind === 'default')
      .flatMap(({ attributes }) => attributes);
    for (const { title, attributes } of expression.bodies.filter((body) => body.title.kind !== 'default')) {
      const declare = (): null => {
        this.declare(
          type,
          this.evaluator.evaluate(title, scope),
          this.attributes([...shared, ...attributes], scope),
          title.place,
        );
        return null;
      };
      if (expression.virtual) this.evaluator.inDoubt(unsupported('a virtual or exported resource', place), declare);
      else declare();
    }
    return reference;
  }

  /** Without attributes, a class is included. */
  declare(written: string, titles: Value, attributes: Attributes | undefined, place: Place): void {
    const { doubt, site } = this.evaluator;
    const type = plainName(written);
    const define = site.defines.get(type);
    for (const title of flattened(titles)) {
      if (type === 'class' && typeof title === 'string') {
        if (plainName(title) === 'etcd') this.declareEtcd(attributes, place);
        else this.declareClass(plainName(title), attributes ?? new Map(), place);
      } else if (type === 'etcd_key') {
        this.causes.push(...doubt, ...(unknownIn(title)?.causes ?? []));
        this.keys.push({ title: textOf(title), attributes: this.weighed(attributes), place });
      } else if (define) {
        this.run(define, title, attributes ?? new Map(), new Scope(this.nodeScope), () => undefined);
      }
    }
  }

  private declareEtcd(attributes: Attributes | undefined, place: Place): void {
    const { doubt } = this.evaluator;
    if (this.etcd && !attributes) return;
    if (this.isCertain && doubt.length === 0)
      this.remarks.push(
        error(
          place,
          'the class etcd is declared a second time',
          'Puppet refuses that too. Name only the manifests of one role.',
        ),
      );
    this.isCertain ||= doubt.length === 0 && attributes !== undefined;
    this.causes.push(...doubt);
    this.etcd = { title: 'etcd', attributes: this.weighed(attributes), place };
  }

  private declareClass(name: string, attributes: Attributes, place: Place): void {
    const { site, doubt, hiera } = this.evaluator;
    const body = site.classes.get(name);
    const known = this.classes.get(name);
    if (!body || (known && (known.certain || doubt.length > 0))) return;
    const entry = { scope: new Scope(this.nodeScope), certain: doubt.length === 0 };
    this.classes.set(name, entry);
    site.budget.charge(place, () => {
      if (body.parent) this.declare('class', body.parent, undefined, place);
      entry.scope = new Scope(this.classes.get(body.parent ?? '')?.scope ?? this.nodeScope);
      entry.scope.variables.set('module_name', name.split('::')[0] ?? name);
      const lookUp = (parameter: string, required: Place | undefined): Value | undefined =>
        required
          ? hiera.demand(`${name}::${parameter}`, required)
          : (hiera.find(`${name}::${parameter}`)?.value ?? undefined);
      return this.run(body, name, attributes, entry.scope, lookUp);
    });
  }

  private run(
    body: Body,
    title: Value,
    attributes: Attributes,
    scope: Scope<Value>,
    lookUp: (parameter: string, required?: Place) => Value | undefined,
  ): null {
    scope.variables.set('title', title).set('name', attributes.get('name')?.value ?? title);
    for (const { name, fallback, place } of body.parameters) {
      const given =
        attributes.get(name)?.value ?? attributes.get('*')?.value ?? lookUp(name, fallback ? undefined : place);
      scope.variables.set(name, given ?? (fallback ? this.evaluator.evaluate(fallback, scope) : null));
    }
    this.evaluator.evaluate(body.block, scope);
    return null;
  }

  private attributes(written: Attribute[], scope: Scope<Value>): Attributes {
    return new Map(
      written.flatMap(({ name, value: expression, place }): [string, Placed][] => {
        const value = this.evaluator.evaluate(expression, scope);
        return name === '*' ? [...attributesOf(value, place)] : [[name, { value, place }]];
      }),
    );
  }

  private weighed(attributes: Attributes = new Map()): Attributes {
    const { doubt } = this.evaluator;
    const weigh = (value: Value): Value => (doubt.length > 0 && unknownIn(value) ? doubted(doubt, value) : value);
    return new Map([...attributes].map(([name, { value, place }]) => [name, { value: weigh(value), place }]));
  }
}

/** A hash as attributes. One that is unknown stays under `*`. */
export function attributesOf(hash: Value, place: Place): Map<string, Placed> {
  const entries: [string, Value][] = hash instanceof Map ? [...hash] : hash instanceof Unknown ? [['*', hash]] : [];
  return new Map(entries.map(([name, value]) => [name, { value, place }]));
}
