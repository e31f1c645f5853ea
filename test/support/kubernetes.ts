// Bare lab hosts with an apt repository and a registry to make Kubernetes from, and the real kubectl to check it with.
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { BUILDS } from '../../scripts/paths.mjs';
import { VERSIONS } from './builds.js';
import { type Registry, startRegistry } from './images.js';
import { type Lab, useLab } from './lab.js';
import { output } from './run.js';
import type { Numbers, Section } from './spec.js';
import { until } from './until.js';
import { useWorkspace, type Workspace } from './workspace.js';

export const [OLDER, NEWER] = ['1.33.4', '1.34.3'];
export const REGISTRY = '10.0.175.1:5000';

const HOME = join(BUILDS, 'kubernetes');
export const KUBECTL = join(HOME, 'bin', NEWER, 'kubectl');
const PATIENCE = { deadlineMs: 240_000, everyMs: 1000 };

/** The hosts' disk is the machine's, which may be nearly full. */
export const IN_LAB = {
  kubelet: { imageGCHighThresholdPercent: 100, evictionHard: { 'memory.available': '1Mi' } },
  kubeProxy: { mode: 'nftables' },
};

/** conda-forge's CoreDNS is too old for kubeadm's Corefile. */
export const COREFILE = `apiVersion: v1
kind: ConfigMap
metadata: { name: coredns, namespace: kube-system }
data:
  Corefile: |
    .:53 {
      health
      ready
      kubernetes cluster.local
    }
`;

export function useKubernetes(hosts: number): Kubernetes {
  const cluster = new Kubernetes(useLab(hosts, { containers: true }), useWorkspace());
  cluster.workspace.deadlineMs = 840_000;
  let registry: Registry | undefined;
  beforeAll(async () => {
    registry = await startRegistry(REGISTRY, { storage: join(HOME, 'registry') });
    for (let i = 1; i <= hosts; i++) await cluster.offerDebian(i);
  });
  afterAll(() => registry?.stop());
  return cluster;
}

export class Kubernetes {
  constructor(
    readonly lab: Lab,
    readonly workspace: Workspace,
  ) {}

  offerDebian(i: number) {
    const source = 'deb [trusted=yes] file:/share/kubernetes/debian ./\n';
    return this.lab.on(i, 'rm -f /etc/apt/sources.list.d/*; cat >/etc/apt/sources.list', source);
  }

  file(members: Numbers, kubernetes: Section, etcd: Section = {}) {
    const source = { type: 'package', repository: 'file:/share/kubernetes/v{series}/deb' };
    return {
      ...this.lab.spec(members, { version: VERSIONS.newest, ...etcd }),
      ssh: { user: 'ops' },
      kubernetes: { version: NEWER, source, registry: `http://${REGISTRY}`, ...IN_LAB, ...kubernetes },
    };
  }

  /** Gives the summaries of the steps that were done. */
  async apply(file: object, ...args: string[]): Promise<string[]> {
    this.workspace.write(file);
    const { json } = await this.workspace.ok('apply', '--yes', '--json', ...args);
    return json.steps.map(({ summary }) => summary);
  }

  async refusal(file: object, ...args: string[]) {
    this.workspace.write(file);
    const { code, json } = await this.workspace.quorate('apply', '--yes', '--json', ...args);
    return { exit: code, ...json.error };
  }

  async plan(file: object, ...args: string[]) {
    this.workspace.write(file);
    return (await this.workspace.ok('plan', '--json', ...args)).json;
  }

  async expectConverged() {
    expect((await this.workspace.ok('plan', '--json')).json.steps).toEqual([]);
  }

  async login() {
    this.workspace.write((await this.workspace.ok('kubeconfig')).stdout, 'kubeconfig');
  }

  kubectl(...args: string[]): Promise<string> {
    const own = ['--kubeconfig', this.workspace.path('kubeconfig'), '--cache-dir', this.workspace.path('kubectl')];
    return output(KUBECTL, [...own, ...args]);
  }

  async get(...args: string[]) {
    return JSON.parse(await this.kubectl('get', '-o', 'json', ...args));
  }

  /** Whether the API server on that host takes the token. */
  async accepts(i: number, token: string): Promise<boolean> {
    const review = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenReview', spec: { token: token.trim() } };
    const file = this.workspace.write(review, 'review.yaml');
    const verdict = await this.kubectl(
      '--server',
      `https://${this.lab.address(i)}:6443`,
      'create',
      '-o',
      'json',
      '-f',
      file,
    );
    return JSON.parse(verdict).status.authenticated === true;
  }

  /** Whether a new snapshot has this text anywhere in it, its free pages included. */
  async snapshotHolds(text: string): Promise<boolean> {
    await this.workspace.ok('snapshot', 'save', 'probe.db');
    return readFileSync(this.workspace.path('probe.db')).includes(text);
  }

  /** Each node as `NAME STATUS VERSION`. */
  async nodes(): Promise<string[]> {
    const rows = (await this.kubectl('get', 'nodes', '--no-headers')).trim().split('\n');
    return rows.map((row) => row.replace(/^(\S+) +(\S+) .* (\S+)$/, '$1 $2 $3'));
  }

  eventually<T>(what: string, probe: () => Promise<T>) {
    return until(what, probe, PATIENCE);
  }

  /** The command line of a program on a host, after its process ID. */
  async process(i: number, program: string): Promise<string> {
    return (await this.lab.on(i, `ps -ww -o pid=,args= -C ${program.slice(0, 15)}`)).trim();
  }

  /** Calls the API with kubectl, one call after the other, until `stop` gives the calls that were made and failed. */
  keepAsking() {
    let stopped = false;
    const tally = { calls: 0, failures: [] as string[] };
    const asking = until(
      'the caller to be stopped',
      async () => {
        tally.calls++;
        await this.kubectl('--request-timeout=20s', 'get', '--raw', '/api/v1/namespaces/default').catch((error) =>
          tally.failures.push(error.message),
        );
        return stopped;
      },
      { deadlineMs: 900_000, everyMs: 500 },
    );
    return {
      async stop() {
        stopped = true;
        await asking;
        return tally;
      },
    };
  }
}

/** A TCP load balancer on the operator's address. It takes the servers in turn, and skips those that are not ready. */
export function useBalancer(lab: Lab, hosts: number[]): string {
  const sockets = new Set<Socket>();
  let turn = 0;
  let ready: number[] = [];
  let checking = true;

  function forward(client: Socket, [first, ...others]: number[]) {
    if (first === undefined) return void client.destroy();
    const server = connect(6443, lab.address(first));
    sockets.add(server);
    server.once('error', () =>
      server.bytesWritten + server.bytesRead > 0 ? client.destroy() : forward(client, others),
    );
    server.once('connect', () =>
      client
        .on('close', () => server.destroy())
        .pipe(server)
        .pipe(client),
    );
    server.once('close', () => sockets.delete(server));
  }

  const listener = createServer((client) => {
    client.on('error', () => {});
    const start = turn++ % Math.max(ready.length, 1);
    forward(client, [...new Set([...ready.slice(start), ...ready, ...hosts])]);
  });
  beforeAll(() => {
    listener.listen(6443, lab.operator);
    void until(
      'the file to end',
      async () => {
        const answers = await Promise.all(hosts.map((i) => isReady(lab.address(i))));
        ready = hosts.filter((_, index) => answers[index]);
        return !checking;
      },
      { deadlineMs: 3_600_000, everyMs: 1000 },
    );
  });
  afterAll(() => {
    checking = false;
    for (const socket of sockets) socket.destroy();
    listener.close();
  });
  return `${lab.operator}:6443`;
}

function isReady(host: string): Promise<boolean> {
  const options = { agent: false, rejectUnauthorized: false, signal: AbortSignal.timeout(5000) };
  return new Promise((resolve) => {
    const request = get(`https://${host}:6443/readyz`, options);
    request.on('response', (response) => resolve(response.resume().statusCode === 200));
    request.on('error', () => resolve(false));
  });
}
