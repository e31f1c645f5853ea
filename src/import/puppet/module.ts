import { nearest } from '../../util/nearest.js';
import { quoted } from '../../util/words.js';
import { type DataMap, type Flags, flagsAt, type Instance, type Place, type Remark, type Setting } from '../model.js';
import { error, warning } from '../remarks.js';
import type { Resource } from './declarations.js';
import type { Facts } from './facts.js';
import {
  FLAG_PARAMETERS,
  flagOf,
  IRRELEVANT,
  isParameter,
  METAPARAMETER,
  OF_THE_CLUSTER,
  OTHER_PARAMETERS,
  WITHOUT_EFFECT,
} from './parameters.js';
import { guessProxy } from './proxy.js';
import { insist, type Reading } from './reading.js';
import { listText, unknownIn } from './values.js';

/** The class `etcd` on one node, with Hiera's keys among its attributes. */
export interface EtcdClass extends Resource {
  facts: Facts;
  /** What the module itself concluded, where a catalog shows it. */
  renderedProxy?: string;
}

const NOT_NEEDED = new Map(
  Object.entries({
    journald_forward_enable: 'Quorate logs to the journal directly',
    service_enable: 'Quorate starts a running member at boot',
    manage_service: 'Quorate runs the service, unless `runtime` is external',
    config_file_path: 'Quorate passes flags',
  }),
);

/** The process that the module makes of these parameters. */
export function instanceOf(declared: EtcdClass, reading: Reading): Instance {
  const { place, facts } = declared;
  const { remarks } = reading;
  const parameters = parametersOf(declared, reading);
  const clustered = parameters.get('cluster_enabled')?.value !== 'false';
  const flags: Flags = new Map();
  const defaults: Flags = new Map();
  for (const [name, usual] of FLAG_PARAMETERS) {
    const stated = parameters.get(name);
    if (!clustered && OF_THE_CLUSTER.test(name)) {
      if (stated)
        remarks.push(warning(stated.place, `${name} is dropped: the module ignores it, as cluster_enabled is false`));
      continue;
    }
    if (stated) flags.set(flagOf(name), stated);
    else defaults.set(flagOf(name), { value: usual, place });
    if (stated && stated.value !== usual && WITHOUT_EFFECT.test(name))
      remarks.push(
        warning(stated.place, `${name} takes effect now: the module wrote it to a file that etcd did not read`),
      );
  }
  defaults.set('data-dir', { value: `/var/lib/etcd/${flags.get('name')?.value ?? 'default'}.etcd`, place });
  const isOpen = [...declared.attributes].some(
    ([name, { value }]) =>
      /^(\*|proxy|etcd_name|initial_(cluster|advertise_peer_urls))$/.test(name) && unknownIn(value),
  );
  const proxy = flags.has('proxy') || isOpen ? undefined : guessProxy(flags, declared, reading);
  return {
    place,
    flags: new Map([...flags, ...(proxy ? flagsAt(place, { proxy }) : [])]),
    defaults,
    unknown: [...declared.attributes].flatMap(([name, { value }]) => (unknownIn(value) ? flagOf(name) : [])),
    machine: facts.known('fqdn') ?? facts.known('ipaddress') ?? facts.node,
    ...installation(parameters, remarks),
  };
}

/** As text, the way the module's templates write them. */
function parametersOf({ attributes }: Resource, reading: Reading): Map<string, Setting> {
  const parameters = new Map<string, Setting>();
  for (const [name, { value, place }] of attributes) {
    if (METAPARAMETER.test(name) || value === null) continue;
    const unknown = unknownIn(value);
    if (name !== '*' && !isParameter(name)) reading.remarks.push(foreignParameter(name, place));
    else if (!unknown) parameters.set(name, { value: listText(value), place });
    else if (IRRELEVANT.test(name)) parameters.set(name, { value: 'unknown', place });
    else insist(unknown.causes, reading);
  }
  return parameters;
}

function foreignParameter(name: string, place: Place): Remark {
  const known = [...FLAG_PARAMETERS.keys(), ...OTHER_PARAMETERS.keys()];
  const meant = nearest(name.replace(/^etcd_/, ''), known);
  const hint = meant
    ? `Did you mean ${meant}?`
    : 'For another module than puppet-etcd, import the files that it writes on a host, or use `quorate adopt HOST`.';
  return error(place, `the class etcd of puppet-etcd has no parameter ${quoted(name)}`, hint);
}

function installation(parameters: Map<string, Setting>, remarks: Remark[]): Pick<Instance, 'version' | 'settings'> {
  const text = (name: string): string | undefined => parameters.get(name)?.value ?? OTHER_PARAMETERS.get(name);
  for (const [name, reason] of NOT_NEEDED) {
    const stated = parameters.get(name);
    if (stated && stated.value !== OTHER_PARAMETERS.get(name))
      remarks.push(warning(stated.place, `${name} is dropped: ${reason}`));
  }
  const ensure = text('manage_package') === 'false' ? undefined : parameters.get('ensure');
  if (ensure && /^(absent|purged)$/.test(ensure.value))
    remarks.push(
      error(ensure.place, `ensure is ${ensure.value}, so this node has no etcd`, "Import a member's configuration."),
    );
  const names = text('package_name')?.split(',');
  const settings: DataMap = {
    source:
      text('manage_package') === 'false'
        ? 'path'
        : { type: 'package', names: names?.join() === 'etcd' ? undefined : names },
    state:
      text('manage_service') !== 'false' && /^(stopped|false)$/.test(text('service_ensure') ?? '')
        ? 'stopped'
        : undefined,
  };
  return { settings, version: ensure && /^(latest|v?\d.*)$/.test(ensure.value) ? ensure : undefined };
}
