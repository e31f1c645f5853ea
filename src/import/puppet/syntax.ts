import type { Place } from '../model.js';

/** Everything in a manifest is an expression. */
export type Expression = { place: Place } & (
  | { kind: 'literal'; value: string | number | boolean | null }
  | { kind: 'text'; parts: Expression[] }
  | { kind: 'variable' | 'type'; name: string }
  | { kind: 'regex'; source: string }
  | { kind: 'default' }
  | { kind: 'array' | 'block'; items: Expression[] }
  | { kind: 'hash'; entries: [Expression, Expression][] }
  | { kind: 'index'; target: Expression; keys: Expression[] }
  | { kind: 'call'; name: string; args: Expression[]; lambda?: Body }
  | { kind: 'not'; operand: Expression }
  | { kind: 'binary'; operator: string; left: Expression; right: Expression }
  | { kind: 'assign'; target: Expression; value: Expression }
  | { kind: 'if'; test: Expression; yes: Expression; no: Expression }
  | { kind: 'case'; subject: Expression; branches: Branch[] }
  | { kind: 'resource'; type: string; virtual: boolean; bodies: { title: Expression; attributes: Attribute[] }[] }
  /** Resource defaults, an override or a collector. */
  | { kind: 'amendment'; type: string; attributes: Attribute[] }
  /** Valid, but outside the subset. */
  | { kind: 'unsupported'; construct: string }
);

export interface Branch {
  options: Expression[];
  body: Expression;
}

/** The name `*` spreads a hash. */
export interface Attribute {
  name: string;
  value: Expression;
  place: Place;
}

/** Of a class, a defined type or a lambda. */
export interface Body {
  parameters: { name: string; fallback?: Expression; place: Place }[];
  block: Expression;
  parent?: string;
}

export interface NodeBlock {
  /** Text for a name; the rest are regular expressions or `default`. */
  names: Expression[];
  block: Expression;
}

export interface Manifest {
  statements: Expression[];
  classes: Map<string, Body>;
  defines: Map<string, Body>;
  nodes: NodeBlock[];
  /** The classes that it includes, declares or inherits from by name. */
  mentions: Set<string>;
}

/** `::Profile::Etcd` and `profile::etcd` are one name. */
export function plainName(name: string): string {
  return name.replace(/^::/, '').toLowerCase();
}

export const INCLUDES = /^(include|contain|require)$/;

export function literalText(expression: Expression): string | undefined {
  const [only, second] = expression.kind === 'text' ? expression.parts : [expression];
  return only?.kind === 'literal' && typeof only.value === 'string' && !second ? only.value : undefined;
}
