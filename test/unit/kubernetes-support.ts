// Kubernetes' planners alone, on a simulated etcd and on nodes as earlier plans predict them.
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
export const nodes = (text) =>
  Object.fromEntries(text.split(' ').map((node) => node.replace('@', '@10.0.0.').split('@')));

export async function cluster(first) {
  const story = new Story();
  await story.finish(ETCD);
  let facts = await new SimulatedWorld(story.model, specOf(ETCD), []).observe();
  facts.kubernetes = { nodes: [], absent: [], copies: {}, occupied: false };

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
        node.control ??
        (declared.role === 'control-plane'
          ? {
              serving: false,
              ailing: [],
              intact: false,
              links: [{ link: 'eth0', address: declared.address, prefix: 24 }],
            }
          : undefined);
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
    const { steps, blocked, warnings } = makePlan(...look(change, options), CONVERGE, { allowOutage: false });
    const brief = (list) =>
      list
        .filter(({ action }) => NOTABLE.test(action))
        .map(({ action, member }) => `${action.split('-')[0]} ${member ?? 'kube-proxy'}`);
    return {
      steps: brief(steps).join(', '),
      blocked: brief(blocked).join(', '),
      reasons: blocked.map(({ reason }) => reason),
      all: steps,
      warnings,
    };
  }

  apply({});
  const node = (name) => facts.kubernetes.nodes.find((candidate) => candidate.name === name);
  return { plan, apply, node, facts: () => facts };
}

export function bareHost({ address, host }) {
  const site = { id: address, host, layout: systemLayout('sim') };
  const platform = { cgroupV1: false, cpus: 2, memoryMib: 4096 };
  return { site, address, platform, dir: '/usr/bin', versions: {}, used: false, intact: false, running: false };
}

export const SMALL = { controlPlane: nodes('c@1'), workers: nodes('v@2 w@3') };
export const LARGE = { endpoint: 'k8s', controlPlane: nodes('a@1 b@2 c@3'), workers: nodes('w@4') };
