import { type Script, sh } from '../util/shell.js';

/** Defines `alive PID`. A zombie still takes signals, and in a container nothing may ever reap it. */
export const DEFINE_ALIVE: Script = sh`alive() {
  [ "$1" -gt 0 ] 2>/dev/null || return 1
  if [ -d /proc/self ]; then
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
    case $stat in *") Z "*) return 1 ;; esac
  else
    kill -0 "$1" 2>/dev/null
  fi
}`;

/** A process as the kernel knows it. */
export interface RunningProcess {
  pid: string;
  /** Its arguments, the program included, joined by spaces. */
  commandLine: string;
  /** The value of `STAMP_VARIABLE` in its environment. */
  stamp?: string;
  /** The names of its other variables, where the host tells them. */
  variables?: string[];
}

/** Tells which definition of a service a process was started from. */
export const STAMP_VARIABLE = 'QUORATE_STAMP';

/**
 * Prints what `parseProcess` reads, for the process whose id is in `$pid`, if it runs. In the C locale, macOS's ps
 * would garble all but ASCII.
 */
export const DESCRIBE_PROCESS: Script = sh`${DEFINE_ALIVE}
if alive "$pid"; then
  printf '\nprocess %s\n' "$pid"
  if [ -d /proc/self ]; then
    cat "/proc/$pid/cmdline"; printf '\nenvironment\n'
    tr '\0\n' '\n ' <"/proc/$pid/environ" | sed ${`/^${STAMP_VARIABLE}=/!s/=.*//`}
  else
    LC_ALL=en_US.UTF-8 ps -ww -o args= -p "$pid"; printf 'environment\n'
    ps -Eww -o args= -p "$pid" | tr ' ' '\n' | grep ^${STAMP_VARIABLE}=
  fi
fi`;

export function parseProcess(output: string): RunningProcess | undefined {
  const [, pid, args, environment] = /\nprocess (\d+)\n(.*)\nenvironment\n(.*)/s.exec(output) ?? [];
  if (!pid || !args) return undefined;
  const stamp = new RegExp(`${STAMP_VARIABLE}=(\\w+)`).exec(environment ?? '')?.[1];
  // /proc ends each argument with a NUL. ps joins them itself, and spells tabs and newlines in octal.
  const commandLine = args.includes('\0')
    ? args.replace(/\0$/, '').replaceAll('\0', ' ')
    : args.replaceAll('\\011', '\t').replaceAll('\\012', '\n');
  return { pid, commandLine, stamp, variables: environment?.match(/^\w+$/gm) ?? undefined };
}
