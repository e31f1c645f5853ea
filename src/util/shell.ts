type Word = string | number | Script | readonly (string | Script)[];

/** Text that is safe to hand to a POSIX shell. Only the functions below make it. */
export class Script {
  private constructor(readonly text: string) {}

  /**
   * A shell script in which every interpolated value is one quoted word, and a list several.
   * Backslashes reach the shell as typed, except that `\${` is a shell expansion.
   */
  static sh(parts: TemplateStringsArray, ...words: Word[]): Script {
    const [first = '', ...literals] = parts.raw.map((part) => part.replaceAll('\\${', '${'));
    return new Script(words.reduce<string>((text, word, i) => text + expand(word) + literals[i], first));
  }

  /** Scripts one after the other; what is absent or false is left out. */
  static lines(...scripts: (Script | false | undefined)[]): Script {
    return new Script(scripts.flatMap((script) => (script ? [script.text] : [])).join('\n'));
  }

  /** The words of one long command, each quoted and on a line of its own. */
  static wordPerLine(words: string[]): Script {
    return new Script(words.map(quote).join(' \\\n  '));
  }

  static comment(text: string): Script {
    return new Script(`# ${text.replaceAll('\n', '\n# ')}`);
  }
}

export const { sh, lines, wordPerLine, comment } = Script;

export function quote(word: string): string {
  return /^(--[\w-]+=)?[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

function expand(word: Word): string {
  if (word instanceof Script) return word.text;
  return typeof word === 'object' ? word.map(expand).join(' ') : quote(String(word));
}
