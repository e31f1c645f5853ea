import { get } from 'node:https';
import { expect } from 'vitest';
import { etcdProgram, VERSIONS } from './builds.js';
import type { Connection } from './client.js';
import { loopback } from './loopback.js';
import { certificate, concatenate, type PairPaths, pemOf, type Request } from './openssl.js';
import { type Result, run } from './run.js';
import { memberName, type Section } from './spec.js';
import { createWorkspace } from './workspace.js';

/** A cluster on loopback, with a client that can follow it through any change of TLS. */
export async function securedCluster() {
  const workspace = createWorkspace();
  const net = loopback();
  const make = (name: string, issuer?: PairPaths, request?: Request) =>
    certificate(workspace.dir, name, issuer, request);
  const clientsCa = await make('clients-ca');
  const app = await make('app', clientsCa, { usages: 'clientAuth' });
  const url = (scheme: string, i: number) => `${scheme}://${net.address(i)}:${net.clientPort}`;

  function checked(result: Result): Result {
    expect(result.stdout + result.stderr).not.toMatch(/PRIVATE KEY|[A-Za-z0-9+/]{64}/);
    return result;
  }

  return {
    ...net,
    workspace,
    make,
    checked,
    /** Managed TLS that also admits the client of `anyScheme`. */
    managed: { type: 'managed', trust: [clientsCa.cert] },
    anyScheme: (count = 3): Connection => ({
      endpoints: ['http', 'https'].flatMap((scheme) => Array.from({ length: count }, (_, i) => url(scheme, i + 1))),
      ...pemOf(app),
      insecure: true,
    }),

    /** `tls: files` with one certificate for three members. On loopback, their calls come from 127.0.0.1. */
    async files(name: string, ca: PairPaths, request: Request = {}) {
      const pair = await make(name, ca, { names: ['127.0.0.1', ...[1, 2, 3].map(net.address)], ...request });
      return { type: 'files', ...pair, ca: concatenate(workspace.path(`${name}-ca.crt`), ca.cert, clientsCa.cert) };
    },

    /** Applies a file, and sees that nothing is left to do. */
    async converge(count: number, etcd: Section = {}, ...flags: string[]): Promise<Result> {
      workspace.write(net.spec(count, etcd));
      const result = checked(await workspace.ok('apply', '--yes', '--json', ...flags));
      expect((await workspace.ok('apply', '--yes', '--json')).json.steps).toEqual([]);
      return result;
    },

    async expectHealthy(count = 3) {
      const health = JSON.parse(await workspace.etcdctl('endpoint', 'health', '-w', 'json'));
      expect(health.map((each: { health: boolean }) => each.health)).toEqual(Array(count).fill(true));
    },

    /** The voters' names and peer URLs, as etcd has them. */
    async expectPeers(scheme: string, count = 3) {
      const { members } = JSON.parse(await workspace.etcdctl('member', 'list', '-w', 'json'));
      const found = members.map((each: Section) => `${each.name} ${each.peerURLs}${each.isLearner ? ' learner' : ''}`);
      const wanted = (_: unknown, i: number) =>
        `${memberName(i + 1)} ${scheme}://${net.address(i + 1)}:${net.peerPort}`;
      expect(found.sort()).toEqual(Array.from({ length: count }, wanted));
    },

    /** Whether the real etcdctl can write with these files. */
    async admits({ cert, key, ca }: PairPaths & { ca?: string }, i = 1): Promise<boolean> {
      const trust = ca ? ['--cacert', ca] : ['--insecure-skip-tls-verify'];
      const args = ['--endpoints', url('https', i), '--cert', cert, '--key', key, ...trust, 'put', 'probe', '1'];
      return (await run(etcdProgram(VERSIONS.v35, 'etcdctl'), args)).code === 0;
    },

    pids: async () => (await workspace.processes()).map(({ pid }) => pid).sort(),
  };
}

/** The status of an HTTPS request, or undefined if the handshake is refused. */
export function statusOf(url: string, pair?: PairPaths): Promise<number | undefined> {
  return new Promise((resolve) => {
    const options = { ...(pair && pemOf(pair)), rejectUnauthorized: false, agent: false };
    get(url, options, (response) => resolve(response.resume().statusCode)).on('error', () => resolve(undefined));
  });
}
