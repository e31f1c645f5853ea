// The planners alone, on the facts of a simulated cluster. The lab shows the same for members and clients.
import { expect, test } from 'vitest';
import { emptyComponent } from '../../src/model/component.js';
import { doubtOf, remnantsOf } from '../../src/model/remnants.js';
import { checkNoNamesake } from '../../src/plan/checks/namesakes.js';
import { isSplitOff } from '../../src/plan/disaster/split.js';
import { keepRoster, rosterExpelling } from '../../src/plan/members/roster.js';
import { destroy } from '../../src/plan/teardown/destroy.js';
import { proxyArguments } from '../../src/render/proxy.js';
import { specOf } from '../simulation/files.js';
import { Story } from '../simulation/history.js';
import { SimulatedWorld } from '../simulation/world.js';

const fileOn = (...hosts) => ({
  ...{ version: '3.5.32', source: 'release', peer: 'managed', client: 'managed', options: {} },
  members: hosts.map((host) => ({ name: `m-${host}`, host })),
});
const spec = specOf(fileOn('h1', 'h2', 'h3'));
const story = new Story();
await story.finish(fileOn('h1', 'h2', 'h3'));
const facts = await new SimulatedWorld(story.model, spec, []).observe();

function withProxy(mode, address, base = facts) {
  const side = { address, port: 2379, listen: ['127.0.0.1'], secure: false };
  const members = [{ client: side, peer: { ...side, port: 2380 } }];
  const args = proxyArguments(
    { mode, name: 'edge', own: side, dataDir: '/d', members, client: 'none', peer: 'none' },
    {},
  );
  const component = { ...emptyComponent('proxy-edge', 'the proxy edge'), daemon: { service: { args } } };
  const edge = { id: 'edge', host: { name: 'edge' }, layout: {}, components: [{ component }] };
  return { ...base, machines: [...base.machines, edge] };
}

const withRoster = (roster) => ({ ...facts, machines: facts.machines.map((machine) => ({ ...machine, roster })) });

test.each(['gateway', 'grpc', 'v2'])('a %s proxy is ours only if it points at our members', (mode) => {
  expect(() => checkNoNamesake(spec, withProxy(mode, spec.etcd.members[1].client.address))).not.toThrow();
  expect(() => checkNoNamesake(spec, withProxy(mode, 'fd00::9'))).toThrow('the proxy edge of another cluster');
});

test('a proxy that was out of reach while every member was replaced is still ours', () => {
  const away = { ...facts, absentClientsAndProxies: [{ member: 'edge', host: 'edge' }] };
  const moved = specOf(fileOn('h4', 'h5', 'h6'));
  const [{ roster }] = keepRoster(moved, away)[0].stages[0];
  const later = { ...withRoster({ ...roster, entries: [] }), nodes: [] };
  const returned = withProxy('gateway', spec.etcd.members[0].client.address, later);
  expect(() => checkNoNamesake(moved, returned)).not.toThrow();
});

const node = (authority) => ({ name: 'w', record: { joined: true }, authority, site: { host: { name: 'h9' } } });

test("destroy leaves another cluster's Kubernetes node alone", () => {
  const plan = (authority) =>
    destroy({ deleteData: false })(spec, {
      ...facts,
      kubernetes: { nodes: [node(authority)], copies: { h1: { id: 'ours' } } },
    });
  expect(() => plan('ours')).not.toThrow();
  expect(() => plan('theirs')).toThrow('h9 is the Kubernetes node w of another cluster');
});

test('a Kubernetes host shows that the cluster existed, or may', () => {
  const wiped = { ...facts, cluster: undefined };
  expect(remnantsOf({ ...wiped, kubernetes: { nodes: [node('ours')] } })).toContain('h9 still shows');
  expect(remnantsOf({ ...wiped, kubernetes: { nodes: [{ ...node(), record: {} }] } })).toBeUndefined();
  expect(doubtOf({ ...wiped, kubernetes: { absent: [{ host: 'h9', declared: {} }] } })).toContain('h9 cannot');
});

test.each([
  [1, []],
  [2, ['m-h2', 'm-h3']],
])('with %i of three members lost, those that may have writes of their own are %j', (lost, split) => {
  const ids = facts.cluster.entries.map(({ id }) => id);
  const after = withRoster(rosterExpelling(spec, { ...facts, nodes: facts.nodes.slice(0, -lost) }, ids));
  const stopped = facts.nodes.map((own) => ({ ...own, healthy: false }));
  expect(after.machines[0].roster.expelled).toHaveLength(3);
  expect(stopped.filter((own) => isSplitOff(after, own)).map(({ name }) => name)).toEqual(split);
});
