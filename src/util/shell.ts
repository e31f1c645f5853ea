/** Text that is safe to hand to a POSIX shell. Only `sh` and `lines` make it. */
export class Script {
  constructor(readonly text: string) {}
}

type Word = string | number | Script | readonly (string | Script)[];

export function quote(word: string): string {
  return /^(--[\w-]+=)?[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

function expand(word: Word): string {
  if (word instanceof Script) return word.text;
  return typeof word === 'object' ? word.map(expand).join(' ') : quote(String(word));
}

/**
 * A shell script in which every interpolated value is one quoted word, and a list several.
 * Backslashes reach the shell as typed, except that `\${` is a shell expansion.
 */
export function sh(parts: TemplateStringsArray, ...words: Word[]): Script {
  const literals = parts.raw.map((part) => part.replaceAll('\\${', '${'));
  return new Script(words.reduce<string>((text, word, i) => text + expand(word) + literals[i + 1], literals[0] ?? ''));
}

/** Scripts one after the other; what is absent or false is left out. */
export function lines(...scripts: (Script | false | undefined)[]): Script {
  return new Script(scripts.flatMap((script) => (script ? [script.text] : [])).join('\n'));
}
