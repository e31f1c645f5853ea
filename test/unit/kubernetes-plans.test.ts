// The planners alone, on a simulated etcd and on nodes as earlier plans predict them. The lab shows that steps work.
import { expect, test } from 'vitest';
import { systemLayout } from '../../src/catalog/layout.js';
import { CONVERGE } from '../../src/plan/converge.js';
import { makePlan, nextChange } from '../../src/plan/plan.js';
import { parseSpec } from '../../src/spec/load.js';
import { predict } from '../../src/steps/index.js';
import { specOf } from '../simulation/files.js';
import { Story } from '../simulation/history.js';
import { SimulatedWorld } from '../simulation/world.js';
import { fileWith } from './spec-support.js';

const members = ['h1', 'h2', 'h3'].map((host) => ({ name: `m-${host}`, host }));
const ETCD = { version: '3.5.32', source: 'release', peer: 'managed', client: 'managed', options: {}, members };
const NOTABLE = /^(init|join|drain|delete|reset|configure|upgrade|revive)|^restart$/;

/** `nodes('a@1 b@2')` puts the node a on host 1, and b on host 2. */
const nodes = (text) => Object.fromEntries(text.split(' ').map((node) => node.replace('@', '@10.0.0.').split('@')));

async function cluster(first) {
  const story = new Story();
  await story.finish(ETCD);
  let facts = await new SimulatedWorld(story.model, specOf(ETCD), []).observe();
  facts.kubernetes = { nodes: [], absent: [], copies: {}, occupied: false, addons: {} };

  function look(change, { dead = [], etcd = {} } = {}) {
    const file = fileWith(
      { version: '3.5.32', members: { a: 'a' } },
      { kubernetes: { version: '1.33.4', ...first, ...change } },
    );
    const spec = { ...specOf({ ...ETCD, ...etcd }), kubernetes: parseSpec(file, '/q.yaml').kubernetes };
    const known = facts.kubernetes.nodes;
    const seen = spec.kubernetes.nodes.map((declared) => {
      const node = known.find(({ address }) => address === declared.address) ?? bareHost(declared);
      const control =
        node.control ?? (declared.role === 'control-plane' ? { serving: false, intact: false } : undefined);
      return { ...node, declared, control, name: node.record?.name ?? declared.name };
    });
    const left = known
      .filter((node) => node.record && !seen.some(({ address }) => address === node.address))
      .map((node) => ({
        ...node,
        declared: undefined,
        listing: { member: node.name, host: node.address, privileged: true },
      }));
    const isDead = ({ address }) => dead.includes(Number(address.split('.')[3]));
    const absent = [...seen, ...left].filter(isDead).map(({ name, address, declared, listing }) => ({
      name,
      host: address,
      declared,
      listing,
      code: 'unreachable',
      message: 'no route',
    }));
    const reached = [...seen, ...left].filter((node) => !isDead(node));
    const api = reached.some(({ control }) => control?.serving) ? facts.kubernetes.api : undefined;
    const declaring = (node) => ({
      ...node,
      declared: { ...node.declared, member: spec.etcd.members.find(({ name }) => name === node.name) },
    });
    return [
      spec,
      { ...facts, nodes: facts.nodes.map(declaring), kubernetes: { ...facts.kubernetes, nodes: reached, absent, api } },
    ];
  }

  function apply(change) {
    const [spec, before] = look(change);
    facts = before;
    const next = () => nextChange(spec, facts, CONVERGE, { allowOutage: false });
    for (let made = next(); made; made = next()) facts = made.stages.flat().reduce(predict, facts);
  }

  function plan(change, options) {
    const { steps, blocked } = makePlan(...look(change, options), CONVERGE, { allowOutage: false });
    const brief = (list) =>
      list
        .filter(({ action }) => NOTABLE.test(action))
        .map(({ action, member }) => `${action.split('-')[0]} ${member ?? 'kube-proxy'}`);
    return {
      steps: brief(steps).join(', '),
      blocked: brief(blocked).join(', '),
      reasons: blocked.map(({ reason }) => reason),
    };
  }

  apply({});
  const node = (name) => facts.kubernetes.nodes.find((candidate) => candidate.name === name);
  return { plan, apply, node, facts: () => facts };
}

function bareHost({ address, host }) {
  const site = { id: address, host, layout: systemLayout('sim') };
  return { site, address, dir: '/usr/bin', versions: {}, used: false, intact: false, running: false };
}

const SMALL = { controlPlane: nodes('c@1'), workers: nodes('v@2 w@3') };
const LARGE = { endpoint: 'k8s', controlPlane: nodes('a@1 b@2 c@3'), workers: nodes('w@4') };

test('renamed nodes leave and join again one at a time', async () => {
  const { plan } = await cluster(SMALL);
  expect(plan({}).steps).toBe('');
  expect(plan({ workers: nodes('x@2 y@3') }).steps).toBe(
    'drain v, delete v, reset v, configure x, join x, drain w, delete w, reset w, configure y, join y',
  );
});

test('a node stays until its successor has joined', async () => {
  const { plan } = await cluster(SMALL);
  expect(plan({ workers: nodes('v@2 x@4') }).steps).toBe('configure x, join x, drain w, delete w, reset w');
  expect(plan({ workers: nodes('v@2 x@4') }, { dead: [4] })).toMatchObject({
    steps: '',
    blocked: 'drain w, delete w, reset w',
  });
});

test('a sole control plane moves: the new one serves before anything is pointed at it', async () => {
  const { plan } = await cluster(SMALL);
  expect(plan({ controlPlane: nodes('d@4') }).steps).toMatch(
    /^configure d, init d, configure v, configure w, .*drain c, delete c, reset c/,
  );
  expect(() => plan({ controlPlane: nodes('d@1') })).toThrow(/no API server serving/);
});

test('a sole control plane that is dead is replaced', async () => {
  const { plan } = await cluster(SMALL);
  expect(plan({ controlPlane: nodes('d@4') }, { dead: [1] }).steps).toMatch(
    /^configure d, init d, delete c, .*configure v, configure w/,
  );
  expect(plan({ controlPlane: nodes('c@4') }, { dead: [1] }).steps).toMatch(
    /^configure c, init c, .*configure v, configure w/,
  );
});

test('a host that comes back does not drain its successor', async () => {
  const { plan, node, facts } = await cluster(SMALL);
  facts().kubernetes.nodes.push({ ...node('v'), ...bareHost({ address: '10.0.0.9', host: { name: '10.0.0.9' } }) });
  expect(plan({ workers: nodes('v@2 w@3 x@9') }).steps).toBe('reset v, configure x, join x');
});

test('control planes are upgraded before any kubelet, and only with every node there', async () => {
  const { plan } = await cluster(LARGE);
  expect(plan({ version: '1.34.3' }).steps).toBe(
    'upgrade a, upgrade b, upgrade c, drain a, configure a, drain b, configure b, drain c, configure c, drain w, configure w',
  );
  expect(plan({ version: '1.34.3' }, { dead: [4] })).toMatchObject({
    steps: '',
    reasons: expect.arrayContaining(['no upgrade starts without w']),
  });
  expect(() => plan({ version: '1.34.3', controlPlane: nodes('a@1 b@2 d@5') })).toThrow(/c cannot leave in the middle/);
});

test('an upgrade that was cut short is finished, from the old version if its API server is down', async () => {
  const { plan, node } = await cluster(SMALL);
  Object.assign(node('c').record, { upgrading: '1.34.3' });
  Object.assign(node('c').control, { intact: false });
  expect(plan({ version: '1.34.3' }).steps).toMatch(/^upgrade c, drain c/);
  expect(() => plan({})).toThrow(/upgrade of c to 1.34.3 is unfinished/);
  Object.assign(node('c').control, { serving: false });
  expect(plan({ version: '1.34.3' }).steps).toMatch(/^configure c, upgrade c/);
});

test('certificates are renewed near their end, on the one that is down first', async () => {
  const { plan, node, facts } = await cluster(LARGE);
  for (const name of ['a', 'c']) node(name).control.certificate.notAfter = facts().now + 86_400_000;
  node('c').control.serving = false;
  expect(plan({}).steps).toBe('configure c, configure a');
});

test('the API servers follow each member that changes its TLS, and none changes while one could not', async () => {
  const { plan } = await cluster(LARGE);
  expect(plan({}, { etcd: { client: 'none' } }).steps).toMatch(
    /^(restart \S+, configure a, configure b, configure c(, |$)){3}$/,
  );
  expect(plan({}, { etcd: { client: 'none' }, dead: [3] })).toMatchObject({
    steps: '',
    reasons: expect.arrayContaining(['the API server on c cannot be reached, and could not follow']),
  });
});
