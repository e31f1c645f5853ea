import { posix } from 'node:path';
import { quoted } from '../../util/words.js';
import type { Place, Setting } from '../model.js';
import { error, fatal, warning } from '../remarks.js';
import type { Variables } from './variables.js';

export interface Mount {
  source: string;
  target: string;
  readOnly: boolean;
}

/** What `docker run`, or a pod, puts around etcd. */
export interface Container {
  engine: 'docker' | 'podman' | 'static-pod';
  image: Setting;
  name?: string;
  user?: string;
  mounts: Mount[];
  /** Its own variables. Those of the unit around it reach it only through a file. */
  env: Map<string, Setting>;
  envFile?: Setting;
  /** Absent on the host's network. Otherwise where each of its ports is published. */
  published?: Published[];
}

interface Published {
  inner: number;
  address: string;
  port: number;
}

/** The options of `run` that take no value. */
const SWITCH =
  /^(-[ditPq]+|--(rm|detach|interactive|tty|init|privileged|read-only|publish-all|replace|quiet|no-healthcheck|oom-kill-disable|sig-proxy|no-hosts|env-host))$/;
/** Quorate's own unit decides these. */
const SUPERVISION =
  /^(-[dit]+|--(rm|detach|interactive|tty|restart|replace|cidfile|conmon-pidfile|cgroups|sdnotify|sig-proxy|pull))$/;

export function readContainer(
  program: string,
  words: Setting[],
  variables: Variables,
): { container: Container; command: Setting[] } {
  const { options, rest } = splitOptions(words);
  const [image, ...command] = rest;
  const engine = program === 'podman' ? 'podman' : 'docker';
  if (!image)
    throw fatal(
      words.at(-1)?.place ?? { file: program },
      `${program} run names no image`,
      'Look for a missing backslash.',
    );
  const container: Container = { engine, image, mounts: [], env: new Map() };
  const published: Published[] = [];
  let hostNetwork = false;
  for (const [option, { value, place }] of options) {
    if (option === '--name') container.name = value;
    else if (option === '-u' || option === '--user') container.user = value;
    else if (option === '--net' || option === '--network') hostNetwork = value === 'host';
    else if (option === '--env-file') container.envFile = { value, place };
    else if (option === '--entrypoint') command.unshift({ value, place });
    else if (option === '-v' || option === '--volume') container.mounts.push(volume(engine, value, place, variables));
    else if (option === '--mount') container.mounts.push(volume(engine, mountAsVolume(value), place, variables));
    else if (option === '-e' || option === '--env') {
      const [name = '', ...parts] = value.split('=');
      const setting = parts.length > 0 ? { value: parts.join('='), place } : variables.values.get(name);
      if (setting) container.env.set(name, setting);
    } else if (option === '-p' || option === '--publish') {
      published.push(...publishedBy(value));
    } else if (!SUPERVISION.test(option))
      variables.remarks.push(warning(place, `${quoted(option)} of ${program} run is dropped`));
  }
  const [, joined] = options.find(([option]) => /^--(net|network|pod|ip6?)$/.test(option)) ?? [];
  if (joined && !hostNetwork && published.length === 0) {
    const message = "the container publishes no port, and is reached on a network that is not the host's";
    variables.remarks.push(
      error(
        joined.place,
        message,
        "Quorate runs members on the host's network. Write the file by hand, with the hosts' addresses.",
      ),
    );
  }
  return { container: { ...container, published: hostNetwork ? undefined : published }, command };
}

function splitOptions(words: Setting[]): { options: [string, Setting][]; rest: Setting[] } {
  const options: [string, Setting][] = [];
  let at = 0;
  for (let word = words[at]; word?.value.startsWith('-') || word?.value === ''; word = words[++at]) {
    const [, option, attached] = /^(--[^=]*|-[ditPq]+$|-.)(?:=?(.+)|=)?$/s.exec(word.value) ?? [];
    if (option)
      options.push([
        option,
        { value: attached ?? (SWITCH.test(option) ? '' : (words[++at]?.value ?? '')), place: word.place },
      ]);
  }
  return { options, rest: words.slice(at) };
}

/** `[ADDRESS:]PORT:INNER`, where both may be ranges. */
function publishedBy(text: string): Published[] {
  const [, address = '0.0.0.0', outer, first, last = first] =
    /^(?:(.+):)?(\d{1,5})(?:-\d+)?:(\d{1,5})(?:-(\d{1,5}))?(?:\/tcp)?$/.exec(text) ?? [];
  return Array.from({ length: outer ? Number(last) - Number(first) + 1 : 0 }, (_, step) => ({
    inner: Number(first) + step,
    address,
    port: Number(outer) + step,
  }));
}

function mountAsVolume(text: string): string {
  const field = (names: string): string => new RegExp(`(?:^|,)(?:${names})=([^,]*)`).exec(text)?.[1] ?? '';
  const readOnly = /(^|,)(ro|readonly)(=(true|1))?(,|$)/.test(text);
  return `${field('source|src')}:${field('target|destination|dst')}:${readOnly ? 'ro' : 'rw'}`;
}

function volume(engine: string, text: string, place: Place, { remarks }: Variables): Mount {
  const [source = '', target = '', modes = ''] = text.split(':');
  const mount = { source, target: posix.resolve('/', target || source), readOnly: modes.split(',').includes('ro') };
  if (target === '') return { ...mount, source: '' };
  if (!/^\w[\w.-]*$/.test(source)) return mount;
  const store = engine === 'podman' ? '/var/lib/containers/storage' : '/var/lib/docker';
  const folder = `${store}/volumes/${source}/_data`;
  remarks.push(
    warning(place, `the volume ${source} is taken to be ${folder}`, `\`${engine} volume inspect\` tells for sure.`),
  );
  return { ...mount, source: folder };
}
