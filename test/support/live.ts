import { expect } from 'vitest';
import { etcdProgram, VERSIONS } from './builds.js';
import type { Client, Connection } from './client.js';
import { watchQuorum } from './quorum-watch.js';
import { output, type Result } from './run.js';
import { until } from './until.js';
import { useWorkspace, type Workspace } from './workspace.js';
import { clientsOf, missingKeys, startWriter } from './writer.js';

const LIST_TIMEOUT_MS = 2000;

interface Place {
  host: string;
  address?: string;
  clientPort?: number;
}

interface File {
  name: string;
  etcd: { clientPort?: number; members: Record<string, Place> };
}

export interface Member {
  id: string;
  name: string;
  peerUrl: string;
  clientUrl: string;
  learner: boolean;
}

export interface Edit {
  /** The exit code that the apply must end with. */
  exit?: number;
  /** Passes `--allow remove`. */
  remove?: boolean;
  /** The edit restarts a voter that the cluster cannot spare, and the plan has to say so. */
  pauses?: boolean;
}

/** A cluster under managed TLS that the tests of a `describe` block edit in turn. */
export function useLiveCluster(): LiveCluster {
  return new LiveCluster(useWorkspace());
}

export class LiveCluster {
  private readonly keys: string[] = [];
  private connection: Connection = { endpoints: [] };
  private credentials: Record<string, string> = {};

  constructor(readonly workspace: Workspace) {}

  async create(file: File) {
    this.workspace.write(file);
    await this.workspace.ok('apply', '--yes');
    this.connection = await this.workspace.connection();
    const { ETCDCTL_ENDPOINTS: _, ...credentials } = await this.workspace.etcdctlEnv();
    this.credentials = credentials;
  }

  /** Applies the file under a writer. No key ever acknowledged may be lost, nor the quorum; a success must converge. */
  async edit(file: File, { exit = 0, remove = false, pauses = false }: Edit = {}): Promise<Result> {
    this.workspace.write(file);
    this.reach([...this.connection.endpoints, ...endpointsOf(file)]);
    const writer = await startWriter(this.connection);
    const clients = clientsOf([this.connection]);
    const endWatch = await watchQuorum(() => votersFrom(clients));
    const result = await this.workspace.quorate('apply', '--yes', '--json', ...(remove ? ['--allow', 'remove'] : []));
    const losses = await endWatch();
    for (const client of clients) client.close();
    expect(result.code, result.stderr + result.stdout).toBe(exit);
    expect(result.stderr.includes('it will pause'), result.stderr).toBe(pauses);
    if (!pauses) expect(losses, result.stderr).toEqual([]);
    const earlier = [...this.keys];
    this.keys.push(...(await writer.verify()).acknowledged);
    expect(await missingKeys(earlier, this.connection), 'lost from earlier edits').toEqual([]);
    this.reach((await this.members()).flatMap(({ clientUrl }) => clientUrl || []));
    if (exit === 0) expect((await this.workspace.ok('plan', '--json')).json.steps).toEqual([]);
    return result;
  }

  /** Expects exit 3 with the same members and processes as before, and gives the error. */
  async refuse(file: File, ...flags: string[]): Promise<{ code: string; message: string; hint: string }> {
    const state = async () => [await this.members(), await this.workspace.processes()];
    const before = await state();
    this.workspace.write(file);
    const result = await this.workspace.quorate('apply', '--yes', '--json', ...flags);
    expect(result.code, result.stderr + result.stdout).toBe(3);
    expect(await state()).toEqual(before);
    return result.json.error;
  }

  /** The real etcdctl, with the credentials from the cluster's creation: the file may be one that is refused. */
  etcdctl(args: string[], endpoints = this.connection.endpoints): Promise<string> {
    const flags = [`--endpoints=${endpoints.join()}`, '--dial-timeout=5s', '--command-timeout=5s'];
    return output(etcdProgram(VERSIONS.v35, 'etcdctl'), [...flags, ...args], { env: this.credentials });
  }

  /** Sorted by name. */
  members(): Promise<Member[]> {
    return until('the member list', () => this.list());
  }

  async member(name: string): Promise<Member> {
    const member = (await this.members()).find((each) => each.name === name);
    if (!member) throw new Error(`${name} is not a member`);
    return member;
  }

  async names(): Promise<string[]> {
    return (await this.members()).map(({ name, learner }) => (learner ? `${name} (learner)` : name));
  }

  async ids(): Promise<string[]> {
    return (await this.members()).map(({ id }) => id).sort();
  }

  /** What each member says of itself, in the order of their names. */
  async statuses(): Promise<{ name: string; version: string; leader: boolean }[]> {
    const ask = async ({ name, clientUrl }: Member) => {
      const [, , version = '', , leader] = (await this.etcdctl(['endpoint', 'status'], [clientUrl])).split(', ');
      return { name, version, leader: leader === 'true' };
    };
    return Promise.all((await this.members()).map(ask));
  }

  async versions(): Promise<string[]> {
    return (await this.statuses()).map(({ version }) => version);
  }

  /** Makes this member the leader. */
  async elect(name: string) {
    const { id } = await this.member(name);
    await until(`${name} to lead`, async () => {
      const leader = (await this.statuses()).find((status) => status.leader)?.name ?? '';
      if (leader !== name) await this.etcdctl(['move-leader', id], [(await this.member(leader)).clientUrl]);
      return leader === name;
    });
  }

  private reach(endpoints: string[]) {
    this.connection = { ...this.connection, endpoints: [...new Set(endpoints)] };
  }

  private async list(): Promise<Member[]> {
    const rows = (await this.etcdctl(['member', 'list'])).trim().split('\n');
    return rows
      .map((row) => row.split(', '))
      .map(([id = '', , name = '', peerUrl = '', clientUrl = '', learner]) => ({
        id,
        name,
        peerUrl,
        clientUrl,
        learner: learner === 'true',
      }))
      .sort((a, b) => a.name.localeCompare(b.name));
  }
}

/** Asks the first client. One that fails goes to the back. */
function votersFrom(clients: Client[]): Promise<string[]> {
  return until('the member list', () =>
    clients[0]?.voters(LIST_TIMEOUT_MS).catch((error: unknown) => {
      clients.push(...clients.splice(0, 1));
      throw error;
    }),
  );
}

function endpointsOf({ etcd }: File): string[] {
  return Object.values(etcd.members).map(
    ({ host, address = host, clientPort = etcd.clientPort ?? 2379 }) => `https://${address}:${clientPort}`,
  );
}

/** The steps that a run made, as "action member", for those actions only. */
export function stepsOf({ json }: Result, ...actions: string[]): string[] {
  const steps: { action: string; member?: string }[] = json.steps;
  return steps.filter(({ action }) => actions.includes(action)).map(({ action, member }) => `${action} ${member}`);
}

/** A member's setting with which etcd exits at once, and which no check beforehand can catch. */
export const CANNOT_START = { extraOptions: { 'no-such-flag': 'true' } };
