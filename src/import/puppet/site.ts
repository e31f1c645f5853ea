import { posix } from 'node:path';
import type { Place, Remark } from '../model.js';
import { error, fatal, warning } from '../remarks.js';
import { Budget } from './budget.js';
import type { Resource } from './declarations.js';
import { Evaluator, type PuppetSite } from './evaluator.js';
import { Facts } from './facts.js';
import { layersByHost } from './hosts.js';
import type { Layer } from './layer.js';
import type { EtcdClass } from './module.js';
import { isParameter, PREFIX } from './parameters.js';
import { withPattern } from './patterns.js';
import { insist, type Reading } from './reading.js';
import type { Expression, Manifest, NodeBlock } from './syntax.js';
import { literalText } from './syntax.js';
import type { Placed } from './values.js';

export interface Compiled {
  classes: EtcdClass[];
  keys: Resource[];
}

/** One evaluation: what stands at the top of the manifests, then a node's block. */
interface Entry {
  statements: Expression[];
  node?: { name?: string; block: Expression };
}

/** Evaluates the manifests for each node that they name, and for each host that has a Hiera layer of its own. */
export function compileSite(manifests: Manifest[], layers: Layer[], reading: Reading): Compiled {
  const site: PuppetSite = {
    classes: new Map(manifests.flatMap(({ classes }) => [...classes])),
    defines: new Map(manifests.flatMap(({ defines }) => [...defines])),
    outside: reading.outside,
    budget: new Budget(),
  };
  const own = site.classes.get('etcd');
  if (own)
    throw fatal(
      own.block.place,
      'this defines the class etcd itself',
      'Name the manifests and Hiera data that use the module, without the module.',
    );
  const prelude = manifests.filter((manifest) => !acts(manifest)).flatMap(({ statements }) => statements);
  const run = (entries: Entry[]): Compiled[] =>
    entries.flatMap((entry) =>
      compile({ ...entry, statements: [...prelude, ...entry.statements] }, entries, layers, site, reading),
    );
  const results = run(manifests.filter(acts).flatMap((manifest) => entriesOf(manifest, site)));
  const isFound = (): boolean => results.some(({ classes }) => classes.length > 0);
  if (!isFound()) results.push(...run(rootsOf(manifests).map(([name, place]) => inclusion(name, place))));
  const [first] = layers.flatMap(({ keys }) =>
    [...keys].filter(([key]) => key.startsWith(PREFIX) && isParameter(key.slice(PREFIX.length))),
  );
  if (!isFound() && first) results.push(...run([inclusion('etcd', first[1].place)]));
  if (!isFound()) reading.remarks.push(...layers.flatMap(foreignLayer));
  return { classes: results.flatMap(({ classes }) => classes), keys: results.flatMap(({ keys }) => keys) };
}

/** Whether it declares anything at the top, and does not only set variables there. */
function acts({ statements, nodes }: Manifest): boolean {
  return nodes.length > 0 || statements.some(({ kind }) => kind !== 'assign');
}

function inclusion(name: string, place: Place): Entry {
  return { statements: [{ kind: 'call', name: 'include', args: [{ kind: 'literal', value: name, place }], place }] };
}

/** The classes that nothing in the files includes: something outside them does. */
function rootsOf(manifests: Manifest[]): [string, Place][] {
  return manifests
    .flatMap(({ classes }) => [...classes])
    .filter(([name]) => !manifests.some(({ mentions }) => mentions.has(name)))
    .map(([name, { block }]) => [name, block.place]);
}

function entriesOf({ statements, nodes }: Manifest, site: PuppetSite): Entry[] {
  if (nodes.length === 0) return [{ statements }];
  const facts = new Facts(site.outside);
  const given = ['trusted.certname', 'fqdn', 'hostname'].flatMap((fact) => facts.known(fact) ?? []);
  if (given.length > 0) {
    const block = blockFor(given, nodes, site)?.block;
    return [{ statements, node: block && { block } }];
  }
  return nodes.flatMap(({ names, block }) =>
    names.map((name) => ({ statements, node: { name: literalText(name), block } })),
  );
}

/** As Puppet picks it: by name, then by pattern, then the default. */
function blockFor(given: string[], nodes: NodeBlock[], { budget }: PuppetSite): NodeBlock | undefined {
  const isNamed = (name: Expression): boolean =>
    given.some((own) => [literalText(name), literalText(name)?.split('.')[0]].includes(own));
  const isMatched = (name: Expression): boolean =>
    name.kind === 'regex' &&
    withPattern(name.source, name.place, budget, (pattern) => given.some((own) => pattern.test(own))) === true;
  return [isNamed, isMatched, ({ kind }: Expression) => kind === 'default']
    .map((fits) => nodes.find(({ names }) => names.some(fits)))
    .find(Boolean);
}

function compile(
  { statements, node }: Entry,
  all: Entry[],
  layers: Layer[],
  site: PuppetSite,
  reading: Reading,
): Compiled[] {
  const others = new Set(all.flatMap((entry) => entry.node?.name ?? []).filter((name) => name !== node?.name));
  const own = layers.filter(({ file }) => !others.has(posix.parse(file).name));
  const groups = layersByHost(own, reading);
  return groups.map(({ layers: group, name: named }) => {
    const facts = new Facts(site.outside, node?.name ?? named, others.size > 0 || groups.length > 1);
    const evaluator = new Evaluator(site, facts, group);
    const { declarations, top } = evaluator;
    for (const statement of statements) evaluator.evaluate(statement, top);
    if (node) evaluator.evaluate(node.block, declarations.enterNode());
    return collect(evaluator, reading);
  });
}

function collect({ declarations, hiera, facts }: Evaluator, reading: Reading): Compiled {
  const { etcd, keys, causes, remarks, defaulted } = declarations;
  insist([...causes, ...remarks], reading);
  if (!etcd) return { classes: [], keys };
  const [lookup] = hiera.layers.length === 0 ? defaulted : [];
  if (lookup)
    reading.remarks.push(
      warning(
        lookup[1],
        `no Hiera data is given, so lookups such as that of ${lookup[0]} take their defaults`,
        'Name the layers too, if they set them.',
      ),
    );
  const attributes = new Map<string, Placed>([...etcd.attributes].filter(([, { value }]) => value !== null));
  for (const key of hiera.keys().filter((each) => each.startsWith(PREFIX))) {
    const name = key.slice(PREFIX.length);
    const found = attributes.has(name) ? undefined : hiera.find(key);
    if (found && isParameter(name)) attributes.set(name, found);
    else if (found)
      reading.remarks.push(warning(found.place, `${key} is dropped: the class etcd has no such parameter`));
  }
  return { classes: [{ ...etcd, attributes, facts }], keys };
}

function foreignLayer({ keys }: Layer): Remark[] {
  const hint = 'For another module, import the files that it writes on a host, or use `quorate adopt HOST`.';
  return [...keys]
    .filter(([key]) => key.startsWith(PREFIX))
    .map(([key, { place }]) => error(place, `${key} is no parameter of puppet-etcd`, hint));
}
