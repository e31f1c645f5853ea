import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { formatOf } from '../../src/import/import.js';
import { InputFile } from '../../src/import/input.js';
import { evaluatedPillar, MEMBERS, MODEL, server, TEMPLATE } from './import-salt-fixtures.js';
import { imported, refused } from './import-support.js';

const PLAIN = imported(server()).etcd;

function asked(...given: Parameters<typeof refused>): string[] {
  return [...refused(...given).matchAll(/--set (\S+)=VALUE/g)].map(([, name = '']) => name);
}

/** Writes the files, and gives the named ones by their full paths. */
function onDisk(
  files: Record<string, string>,
  named: string[],
  encoding: BufferEncoding = 'utf8',
): Record<string, string> {
  const root = mkdtempSync(join(tmpdir(), 'quorate-salt-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, encoding);
  }
  return Object.fromEntries(named.map((path) => [join(root, path), files[path] ?? '']));
}

describe('Jinja', () => {
  test('asks only for what matters, and reports the fallbacks that it takes', () => {
    expect(asked(TEMPLATE)).toEqual(['grains.id']);
    const { etcd, remarks } = imported(TEMPLATE, 'grains.id=db2.example');
    expect(etcd).toMatchObject({ version: '3.5.16', members: MEMBERS });
    expect(remarks).toContain("input:8: pillar.versions.etcd is taken to be unset, so the template's fallback holds");
    expect(remarks).toContainEqual(expect.stringContaining('input:13: etcd:service:initial_cluster_token is dropped'));
  });

  test.each(['pillar.versions.etcd', 'versions:etcd', 'versions.etcd'])('a pillar key can be set as %s', (name) => {
    expect(imported(TEMPLATE, 'grains.id=db2', `${name}=3.4.10`).etcd.version).toBe('3.4.10');
  });

  test('asks for conditions and for the values in all their branches at once', () => {
    const more = `{% if grains.os == 'Debian' or grains.get('lab') %}
pkgs: [{{ grains.package }}]
{% else %}
services: [{{ salt['pillar.get']('unit') }}]
{% endif %}
token: {{ grains.never_needed }}`;
    const names = ['grains.os', 'grains.lab', 'grains.ipv4', 'grains.package', 'pillar.unit'];
    expect(asked(server(more, '{{ grains.ipv4[0] }}'))).toEqual(names);
  });

  test.each([
    ["{% set a = '10.1.0.1' %}{% if grains.os == 'x' %}{% set a = 'b' %}{% endif %}", 'a'],
    ["{% set l = ['10.1.0.1'] %}{% if grains.os == 'x' %}{% do l.append('b') %}{% endif %}", 'l|last'],
    ["{% set d = {'a': '10.1.0.1'} %}{% do grains.os == 'x' and d.update(a='b') %}", 'd.a'],
    ["{% set d = {'a': '10.1.0.1'} %}{% do grains.os != 'x' or d.update(a='b') %}", 'd.a'],
    ["{% set n = namespace(a='10.1.0.1') %}{% for i in [1] if grains.os == 'x' %}{% set n.a = i %}{% endfor %}", 'n.a'],
    ['', "grains.get('os', 'Debian') and '10.1.0.1'"],
  ])('what a branch may have changed is not known: %s', (before, address) => {
    const pillar = `${before}\n${server('', `{{ ${address} }}`)}`;
    expect(asked(pillar)).toEqual(['grains.os']);
    expect(imported(pillar, 'grains.os=Debian').etcd).toEqual(PLAIN);
  });

  test.each([
    ["grains['ip_interfaces']['eth0'][0]", 'grains.ip_interfaces.eth0=10.1.0.2'],
    ["salt['grains.get']('ip4_interfaces:eth0')|first", 'grains.ip4_interfaces:eth0=10.1.0.2,10.9.9.9'],
    ['grains.fqdn_ip4[0]', 'grains.fqdn_ip4.0=10.1.0.2'],
    ['grains.own[1]', 'grains.own=[a, 10.1.0.2]'],
    ["'10.1.0.' ~ (grains.number + 1)", 'grains.number=1'],
    ["'10.1.0.2' if grains.release == '12'", 'grains.release=12'],
    ["'10.1.0.1' if 'etcd' in grains.roles else '10.1.0.2'", 'grains.roles=etcd-proxy'],
    ["pillar.get('net', {}).get('own', '10.1.0.1')", 'net.own=10.1.0.2'],
  ])('{{ %s }} takes --set %s', (expression, assignment) => {
    const { remarks } = imported(server('', `{{ ${expression} }}`), assignment);
    expect(remarks).toEqual([expect.stringContaining('taken to be set up like db2')]);
  });

  test('a pillar key comes from an earlier file', () => {
    const pillar = server('', "{{ salt['pillar.get']('net:own', '10.9.9.9') }}");
    const { etcd, remarks } = imported({ net: 'net: { own: 10.1.0.1 }', pillar });
    expect(etcd).toEqual(PLAIN);
    expect(remarks).toContain('pillar:5: pillar.net.own is taken from the files before this one');
  });

  test("Salt's own filters write what its YAML reads back", () => {
    const values = {
      a: "{{ 'no'|yaml }}",
      b: `{{ "it's"|yaml_squote }}`,
      c: "{{ 'a: b'|yaml_dquote }}",
      d: "{{ '#'|yaml_encode }}",
      e: "{{ 'Yes'|to_bool }}",
    };
    const lines = Object.entries(values).map(([key, value]) => `  ${key}:\n    key: /${key}\n    value: ${value}`);
    const block = "  {{ {'f': {'key': '/f', 'value': 'off'}}|yaml(False)|indent(6) }}";
    const { keys } = imported(server(['setup:', ...lines, block].join('\n'))).etcd;
    expect(Object.values<{ value: string }>(keys).map(({ value }) => value)).toEqual([
      'no',
      "it's",
      'a: b',
      '#',
      'True',
      'off',
    ]);
  });

  test('a pillar that is all behind a condition asks for it', () => {
    const pillar = `{% if 'etcd' in salt['grains.get']('roles', []) %}\n${server()}{% endif %}`;
    expect(asked(pillar)).toEqual(['grains.roles']);
    expect(imported(pillar, 'grains.roles=web,etcd').etcd).toEqual(PLAIN);
  });

  test('an imported file is taken from the command line, from its tree, or from --set', () => {
    const pillar = `{% from 'site.j2' import site with context %}\n${server('', "{{ site.v4 or site.v6 or '127.0.0.1' }}")}`;
    const site = '{% load_yaml as site %}\nv4:\nv6: 10.1.0.1\nother: {{ grains.os }}\n{% endload %}';
    expect(asked(pillar)).toEqual(['site.v4']);
    expect(imported(pillar, 'site.v4=10.1.0.1').etcd).toEqual(PLAIN);
    expect(imported({ 'etcd.sls': pillar, 'site.j2': site }).etcd).toEqual(PLAIN);
    expect(imported(onDisk({ 'etcd/init.sls': pillar, 'site.j2': site }, ['etcd/init.sls'])).etcd).toEqual(PLAIN);
  });

  test('a file that is drawn in may be in UTF-16, like one that is named', () => {
    const files = { 'top.sls': 'include: [store]', 'store.sls': `\uFEFF${server()}` };
    expect(imported(onDisk(files, ['top.sls'], 'utf16le')).etcd).toEqual(PLAIN);
  });

  test('`include` and `import_yaml` draw other files in, which are then no layers of their own', () => {
    const files = {
      'db1.sls':
        "{% import_yaml 'net.yaml' as net %}\ninclude: [store.base]\netcd:\n  server:\n    bind: {{ net.etcd|yaml }}",
      'store/base.sls': server('', '10.9.9.9'),
      'net.yaml': 'etcd: { host: 10.1.0.1 }',
    };
    expect(imported(files).etcd).toEqual(PLAIN);
  });

  test.each([
    [server('', "{{ salt['cmd.run']('hostname -i') }}"), "input:5: `salt['cmd.run']`"],
    [server("{% for h in salt.mine.get('*', 'ip') %}\nx: 1\n{% endfor %}"), "input:10: `salt['mine.get']`"],
    [server('', "{{ 'a'|regex_replace('a', 'b') }}"), 'input:5: the filter `regex_replace`'],
    [server('', "{{ ['a']|sort(attribute='b') }}"), 'input:5: the filter `sort` with `attribute`'],
    [`{% set l = [1] %}{% do l.pop() %}\n${server('', '{{ l|length }}')}`, 'input:1: the method `pop`'],
    [`{% macro own() %}a{% endmacro %}\n${server('', '{{ own() }}')}`, 'input:1: {% macro %}'],
    [`{% include 'more.sls' %}\n${server()}`, 'input:1: {% include %}'],
    [`{% extends 'base.sls' %}\n${server()}`, 'input:1: {% extends %}'],
    ["#!py\ndef run():\n  return {'etcd': {}}", 'input:1: the renderer "py"'],
  ])('names what is outside the subset, and the exact route: %#', (pillar, message) => {
    expect(refused(pillar)).toContain(message);
    expect(refused(pillar)).toContain("salt '*' pillar.items --out=json");
  });

  test.each([
    ['{% if x %}\n', 'input:1: invalid Jinja: this block has no {% endif %}'],
    ['\n{% endfor %}', 'input:2: invalid Jinja: {% endfor %} is out of place'],
    ['a: {{ b c }}\n', 'input:1: invalid Jinja: expected the end of the tag, found "c"'],
    ['{% for i in [1, 2] %}\n{% endfor %}\na:\n\tb: 1\n', 'input:4: invalid YAML'],
  ])("a slip is reported on the template's line: %j", (before, message) => {
    expect(refused(before + server())).toContain(message);
  });
});

describe('reclass', () => {
  test("follows references through several hops and the formula's own classes", () => {
    expect(imported(MODEL).etcd).toEqual(PLAIN);
  });

  test('asks for the parameters that matter, by their own names', () => {
    const model = MODEL.replace(/ +(net|cluster_node03_hostname):.*\n/g, '');
    expect(asked(model).toSorted()).toEqual(['cluster_node03_hostname', 'net']);
    expect(imported(model, '_param:net=10.1.0', 'cluster_node03_hostname=db3').etcd).toEqual(PLAIN);
  });

  test('finds classes in the tree, takes each once, and appends to lists unless told not to', () => {
    const node = (number: number) => `classes: [cluster.store, cluster.base]
parameters:
  _param: { number: ${number} }
  linux: { system: { name: '\${_reclass_:name:short}' } }`;
    const model = {
      'classes/cluster/base.yml': `parameters:
  _param: { net: 10.9.0, side: inner, inner_net: '\${_param:net}', motd: 'costs \\\${much}' }
  etcd: { server: { members: [{ name: db1, host: '\${_param:net}.1' }], pkgs: [old] } }`,
      'classes/cluster/store/init.yml': `classes: [cluster.base]
parameters:
  _param: { net: 10.1.0, secure: { enabled: yes } }
  etcd:
    server:
      bind:
        host: \${_param:\${_param:side}_net}.\${_param:number}
      ssl: \${_param:secure}
      ~pkgs: [etcd-server]
      setup: { motd: { key: /motd, value: '\${_param:motd}' } }
      members:
        - { name: db2, host: '\${_param:net}.2' }`,
      'nodes/db1.example.yml': node(1),
      'nodes/db2.example.yml': node(2),
    };
    const { etcd, remarks } = imported(onDisk(model, ['nodes/db1.example.yml', 'nodes/db2.example.yml']));
    expect(etcd).toMatchObject({
      source: { names: ['etcd-server'] },
      tls: { type: 'files' },
      members: { db1: { host: '10.1.0.1' }, db2: { host: '10.1.0.2' } },
      keys: { '/motd': { value: 'costs ${much}' } },
    });
    expect(remarks.join()).not.toContain('only initial-cluster names');
    expect(imported(model).etcd).toEqual(etcd);
  });

  test("the Kubernetes formula's classes give its nodes", () => {
    const master = `${MODEL.replace('etcd.linux', 'kubernetes.master.cluster')}  linux: { system: { name: db2 } }`;
    const pool = `${MODEL.replace('etcd.server.cluster', 'kubernetes.pool.cluster')}  linux: { system: { name: w1 } }`;
    const files = { master, pool: pool.replace(/(?<=local_address: ).*/, '10.1.0.9') };
    expect(asked(files).toSorted()).toEqual(['cluster_vip_address', 'kubernetes_version']);
    const { kubernetes } = imported(files, 'kubernetes_version=v1.34.3', 'cluster_vip_address=10.1.0.100').spec;
    expect(kubernetes?.endpoint).toBe('10.1.0.100:443');
    expect(kubernetes?.nodes.map(({ name, address }) => [name, address])).toEqual(
      Object.entries({ ...MEMBERS, w1: '10.1.0.9' }),
    );
  });

  test.each([
    [MODEL.replace('net: 10.1.0', 'net: ${_param:store_address}'), 'leads back to itself'],
    [MODEL.replace('net: 10.1.0', 'net: $[ exports:net ]'), 'input:6: an inventory query'],
    [
      MODEL.replace('service.etcd.server', 'system.etcd.server'),
      'the class "system.etcd.server.cluster" could not be found',
    ],
  ])('refuses the faulty model %#', (model, message) => {
    expect(refused(model)).toContain(message);
    expect(refused(model)).toContain('reclass --nodeinfo');
  });
});

describe('evaluated output', () => {
  const fleet = {
    'db1.example': evaluatedPillar('db1'),
    web: { nginx: {} },
    db2: evaluatedPillar('db2'),
    db3: evaluatedPillar('db3'),
  };
  const json = (data: unknown) => JSON.stringify(data, null, 4);
  const node = {
    __reclass__: { name: 'db1' },
    classes: ['service.etcd.server.cluster'],
    parameters: evaluatedPillar('db1'),
  };

  test.each([
    ['--out=json --static', json(fleet)],
    [
      '--out=json',
      Object.entries(fleet)
        .map(([name, pillar]) => json({ [name]: pillar }))
        .join('\n'),
    ],
    ['--out=yaml', stringify(fleet)],
    ['salt-call', json({ local: evaluatedPillar('db1') })],
    ['with a comment', `// saved today\n${json(fleet)}`],
    ['one pillar', JSON.stringify(evaluatedPillar('db1'))],
    ['the API', json({ return: [fleet] })],
    ['--full-return', json({ db1: { ret: evaluatedPillar('db1'), retcode: 0 } })],
    ['reclass --nodeinfo', stringify(node)],
    ['reclass --inventory', json({ __reclass__: {}, classes: {}, nodes: { db1: node } })],
  ])('%s', (_, text) => {
    expect(imported(text).etcd).toEqual(PLAIN);
  });

  test('a minion that did not answer is reported', () => {
    const { remarks } = imported(json({ db9: 'Minion did not return. [No response]', ...fleet }));
    expect(remarks).toEqual(['input:2: Salt gave no complete pillar for db9, so what only that minion has is missing']);
  });

  test('two clusters are not merged into one', () => {
    expect(refused(json({ ...fleet, 'db1.staging': evaluatedPillar('db1') }))).toContain(
      'db1.example and db1.staging both run',
    );
    const alone = { etcd: { version: '3.4.23' } };
    expect(refused(json({ a: alone, b: alone }))).toContain('a and b both run a member called etcd0');
  });

  test("other software's keys are neither a minion nor a member", () => {
    expect(imported({ 'etcd.sls': server(), 'app.sls': 'app:\n  etcd:\n    version: 3.5.1' }).etcd).toEqual(PLAIN);
    expect(imported(json({ ...fleet, app: { etcd: { server: { image: 'etcd' } } } })).etcd).toEqual(PLAIN);
  });

  test("Salt's default output is answered with the command for JSON", () => {
    expect(refused('db1:\n    ----------\n    etcd:\n        ----------\n')).toContain('--out=json');
  });
});

test.each([
  [`\`\`\`yaml\n${server()}\`\`\``, 'input:1: the file holds a Markdown fence'],
  [server('token: \x1b[0;32mx'), "input:10: the file holds a terminal's colour codes"],
  [server().replace('enabled: ', 'enabled:\u00a0'), 'no-break space'],
  [server().replaceAll('  ', '\t'), 'Indent with spaces'],
])('a slip of pasting is named: %#', (text, message) => {
  expect(refused(text)).toContain(message);
});

test.each([
  'name: prod\netcd:\n  version: 3.5.16\n',
  'etcd:\n  # no name yet\n  members:\n    a: 10.0.0.1\n',
  'name: prod\nkubernetes:\n  version: 1.34.3\n',
  '{ "name": "prod", "etcd": { "members": { "a": "10.0.0.1" } } }',
  'services:\n  etcd:\n    image: etcd\n',
])('is not taken for a pillar: %j', (text) => {
  expect(formatOf(new InputFile('input', text))).toBeUndefined();
});

test('a number drawn from a wide range stops only what depends on it', () => {
  const drawn = '{{ range(1, 5000000) | random }}';
  expect(imported(server(`token: ${drawn}`)).etcd.members).toEqual(MEMBERS);
  expect(refused(server('', drawn))).toContain('is outside what import evaluates');
});

test('without --static, each minion is a document, and one that failed is still reported', () => {
  const answers = [{ db1: evaluatedPillar('db1') }, { db2: 'Minion did not return.' }, { web: { nginx: {} } }];
  const message = 'Salt gave no complete pillar for db2, so what only that minion has is missing';
  for (const text of [
    answers.map((each) => JSON.stringify(each)).join('\n'),
    answers.map((each) => stringify(each)).join(''),
  ]) {
    const { remarks } = imported(text);
    expect(remarks.filter((remark) => !remark.includes('db3'))).toEqual([expect.stringContaining(message)]);
  }
});
