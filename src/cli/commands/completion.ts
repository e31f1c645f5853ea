// The scripts know no command. They ask the program at each Tab, so they outlast an upgrade and agree with each other.
import { homedir } from 'node:os';
import type { Command } from '@commander-js/extra-typings';
import { candidatesFor } from '../candidates.js';
import type { Globals } from '../globals.js';
import { print } from '../output.js';

const BASH = `_quorate() {
  local kind word rest
  COMPREPLY=()
  {
    read -r kind
    while read -r word rest; do COMPREPLY+=("$word"); done
  } < <("\${1/#\\~/$HOME}" complete-words -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null </dev/null)
  case $kind in
    file) compopt -o default ;;
    dir) compopt -o dirnames ;;
    host) COMPREPLY=($(compgen -A hostname -- "$2")) ;;
  esac 2>/dev/null
}
complete -F _quorate quorate`;

const ZSH = `#compdef quorate
_quorate() {
  local -a lines candidates
  lines=("\${(@f)$("\${words[1]/#\\~/$HOME}" complete-words -- "\${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null </dev/null)}")
  compset -P 1 '--*='
  case $lines[1] in
    file) _files ;;
    dir) _files -/ ;;
    host) _hosts ;;
    *)
      candidates=("\${(@)lines[2,-1]/ /:}")
      _describe quorate candidates ;;
  esac
}
if [[ $funcstack[1] == _quorate ]]; then
  _quorate "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
  compdef _quorate quorate
fi`;

export function completion(shell: 'bash' | 'zsh'): void {
  print({ bash: BASH, zsh: ZSH }[shell]);
}

/** Prints the kind of thing that comes next. For the kind `word`, a line follows with each and its description. */
export async function completeWords(program: Command<[], Globals>, words: string[]): Promise<void> {
  const found = await candidatesFor(program, words, (file) => membersIn(file ? unquoted(file) : program.opts().file));
  if (typeof found === 'string') print(found);
  else print(['word', ...found.map(({ word, description = '' }) => `${word} ${description}`.trim())].join('\n'));
}

/** Shells hand a word over as it was typed. */
function unquoted(word: string): string {
  return word
    .replace(/^~(?=\/)/, homedir)
    .replace(/\\(.)|'([^']*)'|"([^"]*)"/gs, (_, escaped, single, double) => escaped ?? single ?? double);
}

async function membersIn(file: string): Promise<string[]> {
  const { loadSpec } = await import('../../spec/load.js');
  // A Tab is no occasion to complain about the file.
  const spec = await loadSpec(file).catch(() => undefined);
  return [...new Set([...(spec?.etcd.members ?? []), ...(spec?.kubernetes?.nodes ?? [])].map(({ name }) => name))];
}
