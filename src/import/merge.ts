import { groupByProcess, type Identity, identityIn } from './identity.js';
import { type Findings, type Flags, type Instance, mergeData } from './model.js';

/** Joins what several formats found. `files` is the order in which later ones win. */
export function mergeFindings(parts: Findings[], files: string[]): Findings {
  const layers = parts
    .flatMap(({ instances }) => instances)
    .sort((a, b) => files.indexOf(a.place.file) - files.indexOf(b.place.file));
  const kubernetes = parts.flatMap((part) => part.kubernetes ?? []);
  return {
    instances: groupByProcess(layers, identityOf).map((own) => own.reduce(overlay)),
    remarks: parts.flatMap(({ remarks }) => remarks),
    keys: parts.flatMap(({ keys }) => keys ?? []),
    name: parts.findLast(({ name }) => name)?.name,
    kubernetes: kubernetes[0] && {
      place: kubernetes[0].place,
      section: kubernetes.map(({ section }) => section).reduce(mergeData),
    },
  };
}

function identityOf(instance: Instance): Identity {
  return identityIn(instance.place.file, (flag) => instance.flags.get(flag)?.value, instance);
}

function overlay(earlier: Instance, later: Instance): Instance {
  const both = (a: Flags = new Map(), b: Flags = new Map()): Flags => new Map([...a, ...b]);
  return {
    place: later.flags.has('name') ? later.place : earlier.place,
    flags: both(earlier.flags, later.flags),
    defaults: both(earlier.defaults, later.defaults),
    unknown: [...(earlier.unknown ?? []), ...(later.unknown ?? [])],
    host: later.host ?? earlier.host,
    machine: later.machine ?? earlier.machine,
    role: later.role ?? earlier.role,
    admin: later.admin ?? earlier.admin,
    version: later.version ?? earlier.version,
    settings: mergeData(earlier.settings ?? {}, later.settings ?? {}),
  };
}
