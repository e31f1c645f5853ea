import { posix } from 'node:path';
import { listed } from '../../util/data.js';
import { quoted } from '../../util/words.js';
import type { InputFile } from '../input.js';
import type { Flags, Instance, Remark, Setting } from '../model.js';
import { hasStandIn, Outside } from '../outside.js';
import { error, fatal, warning } from '../remarks.js';
import { checkExternalVersion } from '../versions.js';
import { flagsOfConfig, isConfig } from './config.js';
import { hostPath, onHost } from './contained.js';
import { environmentOf } from './environment.js';
import { flagsOfArguments } from './flags.js';
import { isWrapper, type Launch, launchIn, launchOf } from './launch.js';
import { native } from './native.js';
import { isManifest, type Pod, readPod } from './pod.js';
import { Service } from './service.js';
import { isUnit, readUnit, unitName, wordsOf } from './unit.js';
import { ARGUMENT_VARIABLE, Variables } from './variables.js';

const URL_FLAGS = ['listen-client-urls', 'advertise-client-urls', 'initial-cluster'];

/** What the files of one host say, before etcd's own order of precedence is applied. */
interface Sources {
  variables: Variables;
  service?: Service;
  pod?: Pod;
  launch?: Launch;
  config: Flags;
  /** Whether an environment file is among them. */
  hasVariables: boolean;
}

/** The process that one host's files start: its unit with the drop-ins, and what that reads. */
export function readHost(files: InputFile[], outside: Outside, remarks: Remark[]): Instance {
  for (const file of files) refuseTemplate(file);
  const sources = readSources(files, new Variables(outside, remarks));
  const { variables, service, pod, launch } = sources;
  const container = launch?.container;
  const given = container
    ? new Map([...(container.envFile ? variables.values : []), ...container.env])
    : variables.values;
  const { flags: fromVariables, version, env, admin } = environmentOf(given, variables, Boolean(service ?? container));
  const { flags: fromWords, role } = flagsOfArguments(launch?.words ?? spareArguments(variables), remarks);
  const flags = settled(files, fromVariables, fromWords, sources);
  checkComplete(flags, sources, role !== undefined);

  const place = flags.get('name')?.place ?? launch?.program.place ?? { file: files[0]?.name ?? '', line: 1 };
  const runtime = { ...service?.runtime(!container, remarks), ...pod?.runtime, env };
  const found = container ? onHost(flags, container, runtime, remarks) : native(flags, service, launch, runtime);
  const pair =
    admin && container ? { cert: hostPath(admin.cert, container), key: hostPath(admin.key, container) } : admin;
  const instance = {
    ...found,
    place,
    role,
    admin: pair,
    machine: givenHostname(outside),
    version: found.version ?? version,
  };
  return pod?.ofKubeadm ? leftToKubeadm(instance, remarks) : instance;
}

/** The paths of the environment files that these files name, and whether they are one themselves. */
export function variableFilesOf(files: InputFile[]): { named: string[]; isOne: boolean } {
  const { service, launch, hasVariables } = readSources(files, new Variables(new Outside(), []));
  const named = [...(service?.settings('EnvironmentFile') ?? []), launch?.container?.envFile ?? []].flat();
  return { named: named.map(({ value }) => value.replace(/^-/, '')), isOne: hasVariables };
}

/** Only if the files use it, as a package's unit does with `%H`. */
function givenHostname(outside: Outside): string | undefined {
  return outside.unused().includes('hostname') ? undefined : outside.find('hostname');
}

/** A lone `{{ name }}` is asked for, but a template's logic is not followed. */
function refuseTemplate(file: InputFile): void {
  const at = file.text.search(/^[^#\n]{0,2000}(?<!\$)(\{%|<%)/m);
  if (at !== -1) throw fatal(file.placeAt(at), 'this is a template', 'Import the file that it writes on a host.');
}

function readSources(files: InputFile[], variables: Variables): Sources {
  const { remarks } = variables;
  const units = new Map(files.filter(isUnit).map((file) => [file, readUnit(file, remarks)]));
  const name = [...units.keys()].map(unitName).find(Boolean);
  const service = units.size > 0 ? new Service([...units.values()].flat(), name, variables) : undefined;
  const sources: Sources = { variables, service, config: new Map(), hasVariables: false };
  // To systemd, an EnvironmentFile wins over Environment wherever each stands.
  const unitsFirst = service?.last('EnvironmentFile') ? new Set([...units.keys(), ...files]) : files;
  for (const file of unitsFirst) {
    const directives = units.get(file);
    if (directives) service?.assignEnvironment(directives);
    else if (isManifest(file)) sources.pod = readPod(file, variables);
    else if (isConfig(file)) sources.config = new Map([...sources.config, ...flagsOfConfig(file, remarks)]);
    else {
      const launch = launchIn(file.text, (offset) => file.placeAt(offset), variables);
      sources.launch = launch ?? sources.launch;
      sources.hasVariables ||= !launch;
    }
  }
  service?.unsetEnvironment();
  return { ...sources, launch: sources.pod?.launch ?? launchOfService(sources) };
}

/** A script among the files is taken for the wrapper that the unit starts. */
function launchOfService({ service, launch: script, variables }: Sources): Launch | undefined {
  const command = service?.command() ?? [];
  const [program] = command;
  const handedOn = command[1]?.value.startsWith('--') ? command.slice(1) : [];
  if (script) return { ...script, words: [...script.words, ...handedOn] };
  const launch = launchOf(command, variables);
  if (!program) return undefined;
  const hint = 'Name that script too, or use `quorate adopt HOST`.';
  if (hasStandIn(program.value)) variables.outside.need(program.value);
  else if (!launch)
    variables.remarks.push(
      error(program.place, `the unit runs ${quoted(program.value)}, in which no etcd is to be seen`, hint),
    );
  else if (isWrapper(launch))
    variables.remarks.push(warning(program.place, `whatever ${quoted(launch.program.value)} adds is not known`, hint));
  return launch;
}

/** Without the unit, `DAEMON_ARGS` and its like are known to end up on etcd's command line. */
function spareArguments({ values }: Variables): Setting[] {
  return [...values]
    .filter(([name]) => ARGUMENT_VARIABLE.test(name) && /^(ETCD|DAEMON)_|^[A-Z]+$/.test(name))
    .flatMap(([, { value, place }]) => wordsOf({ value, placeAt: () => place }));
}

/** etcd prefers a flag to a variable, and reads nothing else once it is given a configuration file. */
function settled(files: InputFile[], fromVariables: Flags, fromWords: Flags, { config, variables }: Sources): Flags {
  const flags = new Map([...fromVariables, ...fromWords]);
  const pointer = flags.get('config-file');
  if (pointer?.value) {
    flags.delete('config-file');
    if (config.size === 0)
      variables.remarks.push(
        error(pointer.place, `etcd takes all its settings from ${quoted(pointer.value)}`, 'Name that file too.'),
      );
    for (const [flag, { place }] of flags)
      variables.remarks.push(warning(place, `${flag} is dropped: beside a configuration file, etcd ignores it`));
    return new Map(config);
  }
  reportOverridden(fromVariables, fromWords, variables.remarks);
  const order = ([, { place }]: [string, Setting]): number => files.findIndex(({ name }) => name === place.file);
  return new Map([...flags, ...config].sort((a, b) => order(a) - order(b)));
}

function reportOverridden(fromVariables: Flags, fromWords: Flags, remarks: Remark[]): void {
  const lost = [...fromVariables].filter(
    ([flag, { value }]) => value !== '' && (fromWords.get(flag)?.value ?? value) !== value,
  );
  const [first] = lost;
  if (!first) return;
  const names = lost.map(([flag]) => `ETCD_${flag.toUpperCase().replaceAll('-', '_')}`);
  const hint = 'etcd 3.4 and later refuse such a pair, so check that these files are the ones in use.';
  remarks.push(warning(first[1].place, `flags override ${listed(names)}`, hint));
}

function checkComplete(
  flags: Flags,
  { service, launch, hasVariables, config, variables }: Sources,
  isProxy: boolean,
): void {
  const named = launch?.container?.envFile ?? service?.last('EnvironmentFile');
  if (!named || hasVariables) return;
  const message = `etcd also reads ${quoted(named.value.replace(/^-/, ''))}, which is not among the files`;
  const enough = isProxy || config.size > 0 || URL_FLAGS.some((flag) => flags.has(flag));
  variables.remarks.push((enough ? warning : error)(named.place, message, 'Name it too.'));
}

function leftToKubeadm(instance: Instance, remarks: Remark[]): Instance {
  const message =
    'kubeadm runs this etcd, so Quorate leaves its pod alone; its list of members dates from its first start';
  remarks.push(warning(instance.place, message, "Give every control plane's manifest, or use `quorate adopt HOST`."));
  checkExternalVersion(instance.version, remarks);
  const pair = posix.join(posix.dirname(instance.flags.get('cert-file')?.value ?? '/'), 'healthcheck-client');
  return {
    ...instance,
    admin: { cert: `${pair}.crt`, key: `${pair}.key` },
    version: undefined,
    settings: { runtime: 'external' },
  };
}
