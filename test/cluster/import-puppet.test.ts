// Each manifest is imported twice: as it is, and as the catalog that Debian's real Puppet compiles from it.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FLAG_PARAMETERS, OTHER_PARAMETERS } from '../../src/import/puppet/parameters.js';
import { unpacked } from '../support/debian.js';
import { output } from '../support/run.js';
import { createWorkspace } from '../support/workspace.js';
import { LAYER, PROFILE, PROFILE_LAYER } from '../unit/import-samples.js';
import { imported } from '../unit/import-support.js';

// Puppet makes none of its folders under /dev, where /dev/shm is.
if (process.env.TMPDIR?.startsWith('/dev/')) delete process.env.TMPDIR;

type Route = 'compile' | 'find';

const NODE = 'a.example';
const FACTS = {
  hostname: 'a',
  fqdn: NODE,
  clientcert: NODE,
  ipaddress: '10.0.0.1',
  osfamily: 'Debian',
  kernel: 'Linux',
};
const STRUCTURED = {
  networking: { hostname: 'a', fqdn: NODE, ip: '10.0.0.1', domain: 'example' },
  os: { family: 'Debian' },
};
const GIVEN = [`fqdn=${NODE}`, `trusted.certname=${NODE}`, 'networking.ip=10.0.0.1', 'os.family=Debian'];

const PRELUDE = `class parent { $inherited = 'from the parent' }
class settings_of ($port = 2379, $from_hiera = 'unset', $label = "\${name}:\${port}") inherits parent {}
class { 'settings_of': port => 4001, from_hiera => undef }
include etcd
$word = word  /* a bare word */
$number = 7
$nothing = undef
$list = ['a', 'b', 'c',]
$hash = { 'a' => 1, b => ['x'], }
[$first, $second] = ['one', 'two']
[$document, $trimmed] = [@(END), @(SHORT)]
    $kept
      indented
    | END
  no line end
  |- SHORT
`;
const COMMON = `plain: common
listed: [a, b]
mapped: { shared: { x: 1, list: [a, b] }, own: common }
opted: [a]
lookup_options: { opted: { merge: unique } }
typed: [yes, 'yes', off, 12, '12', ~, y, 1_000]
interpolated: "%{::hostname} %{facts.os.family} %{lookup('plain')} %{literal('%')}{x} %{scope('word')}%{}"
aliased: "%{alias('listed')}"
settings_of::from_hiera: set
`;
const OWN = `plain: own
listed: [c, a]
mapped: { shared: { y: 2, list: [c, a] } }
opted: [b]
`;

/** `layers` are in rising priority. The module is a shell that takes the real one's parameters. */
async function catalogOf(route: Route, manifest: string, layers: string[]): Promise<string> {
  const stdlib = await unpacked('puppet-stdlib', 'usr/share/puppet/modules.available/puppetlabs-stdlib', (unpack) =>
    unpack('puppet-module-puppetlabs-stdlib'),
  );
  const workspace = createWorkspace();
  const parameters = [...FLAG_PARAMETERS, ...OTHER_PARAMETERS].map(
    ([name, usual]) => `$${name} = ${usual ? `'${usual}'` : 'undef'}`,
  );
  workspace.write(`class etcd (${parameters.join(', ')}) {}`, 'modules/etcd/manifests/init.pp');
  workspace.write("define etcd_key ($ensure = 'present', $value = undef) {}", 'modules/etcd_key/manifests/init.pp');
  await output('ln', ['-s', stdlib, workspace.path('modules/stdlib')]);
  const paths = layers.map((layer, index) => workspace.write(layer, `data/${index}.yaml`)).reverse();
  const hiera = workspace.write(
    {
      version: 5,
      defaults: { datadir: '/', data_hash: 'yaml_data' },
      hierarchy: paths.map((path) => ({ name: path, path })),
    },
    'hiera.yaml',
  );
  workspace.write(JSON.stringify({ name: NODE, values: { ...FACTS, ...STRUCTURED } }), `client/facts/${NODE}.json`);
  const settings = {
    modulepath: workspace.path('modules'),
    hiera_config: hiera,
    facts_terminus: 'json',
    certname: NODE,
    client_datadir: workspace.path('client'),
    server_datadir: workspace.path('client'),
    ...Object.fromEntries(
      ['confdir', 'codedir', 'vardir', 'logdir', 'rundir', 'ssldir', 'publicdir'].map((name) => [
        name,
        workspace.path(name),
      ]),
    ),
  };
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const site = workspace.write(manifest, 'site.pp');
  if (route === 'compile')
    return output('puppet', ['catalog', 'compile', NODE, '--render-as', 'json', `--manifest=${site}`, ...flags]);
  // A run leaves its catalog in the node's cache.
  await output('puppet', ['apply', '--noop', '--catalog_cache_terminus=json', ...flags, site]);
  return output('puppet', ['catalog', 'find', NODE, '--terminus', 'json', '--render-as', 'json', ...flags]);
}

async function bothWays(route: Route, manifest: string, ...layers: string[]) {
  const files = { 'site.pp': manifest, ...Object.fromEntries(layers.map((layer, index) => [`${index}.yaml`, layer])) };
  return { ours: imported(files, ...GIVEN).etcd, theirs: imported(await catalogOf(route, manifest, layers)).etcd };
}

test('every expression of the subset has the value that Puppet gives it', async () => {
  const cases = readFileSync(new URL('import-puppet-cases.txt', import.meta.url), 'utf8')
    .trim()
    .split('\n');
  const keys = cases.map(
    (expression, index) => `$case${index} = ${expression}\netcd_key { '/${index + 1}': value => "<\${case${index}}>" }`,
  );
  const { ours, theirs } = await bothWays('compile', PRELUDE + keys.join('\n'), COMMON, OWN);
  expect(Object.keys(theirs.keys)).toHaveLength(cases.length);
  expect(ours.keys).toEqual(theirs.keys);
});

test('a profile in a node block gives the cluster that its catalog does', async () => {
  const nodes = 'node /^b/ { fail("not this one") }\nnode /^a\\./ { include profile::store }\nnode default {}';
  const { ours, theirs } = await bothWays('compile', PROFILE + nodes, PROFILE_LAYER);
  expect(Object.keys(theirs.members)).toEqual(['a', 'b', 'c']);
  expect(ours).toEqual(theirs);
});

test('Hiera layers give the cluster that their catalog does', async () => {
  const { ours, theirs } = await bothWays(
    'find',
    "lookup('classes').include",
    LAYER,
    'etcd::snapshot_count: 7\nstore::port: 4002',
  );
  expect(theirs).toMatchObject({ clientPort: 4002, options: { 'snapshot-count': 7 } });
  expect(ours).toEqual(theirs);
});
