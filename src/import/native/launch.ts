import { posix } from 'node:path';
import { IMPORT_LIMITS } from '../limits.js';
import type { Place, Setting } from '../model.js';
import { fatal, tooDeep } from '../remarks.js';
import { type Container, readContainer } from './container.js';
import { followScript } from './script.js';
import { SHELL } from './shell.js';
import { ASSIGNMENT_WORD, type Variables } from './variables.js';

/** How etcd is started, with the shells and wrappers around it taken off. */
export interface Launch {
  program: Setting;
  words: Setting[];
  container?: Container;
}

const ETCD = /^etcd(?!ctl|utl)([-_.\d].*)?$/;
const ENGINE = /^(docker|podman|nerdctl)$/;
/** Each runs the rest of its line, after options of its own. */
const PREFIX = /^(exec|env|sudo|nohup|nice|ionice|taskset|chrt|numactl|stdbuf|setsid|tini|dumb-init|gosu|su-exec)$/;

const baseOf = (word: Setting | undefined): string => posix.basename(word?.value ?? '');

/** Nothing, if the command starts something other than etcd. */
export function launchOf(command: Setting[], variables: Variables, depth = 0): Launch | undefined {
  const [program, ...words] = unprefixed(command, variables);
  if (!program) return undefined;
  if (depth > IMPORT_LIMITS.depth) throw tooDeep(program.place, 'Start etcd directly.');
  if (ETCD.test(baseOf(program))) return { program, words };
  if (SHELL.test(baseOf(program))) {
    const script = words[words.findIndex(({ value }) => /^-[a-z]*c[a-z]*$/.test(value)) + 1];
    return script && launchIn(script.value, () => script.place, variables, depth + 1);
  }
  if (!isEngineRun([program, ...words])) return undefined;
  const { container, command: inner } = readContainer(
    baseOf(program),
    words.slice(words.findIndex(({ value }) => value === 'run') + 1),
    variables,
  );
  // With no program named, the image's own is etcd.
  const bare = inner.length === 0 || inner[0]?.value.startsWith('-');
  const launch = bare
    ? { program: { ...program, value: 'etcd' }, words: inner }
    : launchOf(inner, variables, depth + 1);
  return launch && { ...launch, container };
}

/** Follows shell text, and gives the etcd that it starts. */
export function launchIn(
  text: string,
  placeAt: (offset: number) => Place,
  variables: Variables,
  depth = 0,
): Launch | undefined {
  const starts = (command: Setting[]): boolean => {
    const own = unprefixed(command);
    return (
      ETCD.test(baseOf(own[0])) ||
      isEngineRun(own) ||
      (SHELL.test(baseOf(own[0])) && own.some(({ value }) => /etcd/.test(value)))
    );
  };
  const [launch, second] = followScript(text, placeAt, variables, starts).flatMap(
    (command) => launchOf(command, variables, depth) ?? [],
  );
  if (second)
    throw fatal(
      second.program.place,
      'a second etcd is started here',
      "Put each member's command in a file of its own.",
    );
  return launch;
}

function isEngineRun([program, ...words]: Setting[]): boolean {
  return ENGINE.test(baseOf(program)) && words.some(({ value }) => value === 'run');
}

function unprefixed(command: Setting[], variables?: Variables): Setting[] {
  if (!PREFIX.test(baseOf(command[0]))) return command;
  // The user in `sudo -u etcd` and `gosu etcd` is no program.
  const start = command.findIndex(
    (word, index) =>
      [ETCD, SHELL, ENGINE].some((name) => name.test(baseOf(word))) &&
      !/^(-u|-g|gosu|su-exec)$/.test(baseOf(command[index - 1])) &&
      !word.value.includes('='),
  );
  for (const { value, place } of command.slice(0, Math.max(0, start))) {
    const [, name, assigned = ''] = ASSIGNMENT_WORD.exec(value) ?? [];
    if (name) variables?.assign(name, { value: assigned, place });
  }
  return start === -1 ? [] : command.slice(start);
}

export function isWrapper({ program }: Launch): boolean {
  return !/^etcd([-_]?v?[\d.]+)?$/.test(posix.basename(program.value));
}
