/** A position in a text, for the readers of shell, Puppet and JSON. Patterns are sticky. */
export class Cursor {
  at = 0;

  constructor(readonly text: string) {}

  /** The text that starts here, if it is this token. */
  match(token: string | RegExp): string | undefined {
    if (typeof token === 'string') return this.text.startsWith(token, this.at) ? token : undefined;
    token.lastIndex = this.at;
    return token.exec(this.text)?.[0];
  }

  /** Likewise, and moves past it. */
  consume(token: string | RegExp): string | undefined {
    const found = this.match(token);
    this.at += found?.length ?? 0;
    return found;
  }
}
