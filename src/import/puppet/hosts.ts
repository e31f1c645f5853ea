import { posix } from 'node:path';
import { groupByProcess, type Identity, identityIn, isShared } from '../identity.js';
import { warning } from '../remarks.js';
import { Facts } from './facts.js';
import type { Layer } from './layer.js';
import { PREFIX, parameterOf } from './parameters.js';
import type { Reading } from './reading.js';
import { listText } from './values.js';

/** Where hierarchies keep a layer for each host. */
const HOSTS_FOLDER = /(^|\/)(nodes?|hosts?|fqdns?|certnames?|clientcerts?)$/;
const DOTTED_NAME = /^[\w-]+(\.[\w-]+)+$/;

export interface HostLayers {
  layers: Layer[];
  /** Where each host has a layer, that is named after it. */
  name?: string;
}

/** The Hiera layers that each host reads. One host's own layer never applies to another. */
export function layersByHost(all: Layer[], { outside, remarks }: Reading): HostLayers[] {
  const hasSeveral = new Set(all.flatMap((layer) => hostOf(layer) ?? [])).size > 1;
  // Only its file's name tells such a layer from one that all hosts share.
  const unnamed = new Set(hasSeveral ? all.filter((layer) => hostOf(layer) && isShared(identityOf(layer))) : []);
  const given = unnamed.size > 0 ? new Facts(outside).known('hostname') : undefined;
  const others = given ? [...unnamed].filter((layer) => hostOf(layer)?.split('.')[0] !== given) : [];
  for (const { file } of others) {
    const hint = 'To read every host, give each its facts, as in --set NODE:ipaddress=…';
    remarks.push(warning({ file }, `this layer is left out: it is for another host than ${given}`, hint));
  }
  const groups = groupByProcess(
    all.filter((layer) => !others.includes(layer)),
    (layer) => identityOf(layer, !given && unnamed.has(layer) ? hostOf(layer) : undefined),
  );
  if (groups.length <= 1) return [{ layers: groups[0] ?? [] }];
  return groups.map((layers) => ({ layers, name: layers.map(nameOf).findLast(Boolean) }));
}

function hostOf({ file }: Layer): string | undefined {
  const { dir, name } = posix.parse(file);
  return HOSTS_FOLDER.test(dir) ? name : undefined;
}

function nameOf(layer: Layer): string | undefined {
  const { name } = posix.parse(layer.file);
  return DOTTED_NAME.test(name) ? name : hostOf(layer);
}

function identityOf({ file, keys }: Layer, machine?: string): Identity {
  const stated = (flag: string): string | undefined => {
    const text = listText(keys.get(PREFIX + parameterOf(flag))?.value ?? null);
    return text.includes('%{') ? undefined : text;
  };
  return identityIn(file, stated, { machine });
}
