/** The variables of a block in a manifest or a template, before those of the blocks around it. */
export class Scope<Value> {
  readonly variables = new Map<string, Value>();

  constructor(private readonly parent?: Scope<Value>) {}

  find(name: string): Value | undefined {
    return this.variables.has(name) ? this.variables.get(name) : this.parent?.find(name);
  }
}
