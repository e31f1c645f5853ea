import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, inject, onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { etcdProgram, VERSIONS } from './builds.js';
import type { Connection } from './client.js';
import { privateFolders } from './environment.js';
import { killIfAlive, output, type Result, type Running, start, succeeded } from './run.js';
import { until } from './until.js';

const THRIFTY = Boolean(process.env.HOSTLAB_THRIFTY);
/** Sharing it saves a test file's workspaces unpacking etcd anew. */
const FILE_CACHE = process.env.XDG_CACHE_HOME;

/** A workspace that ends with the running test. */
export function createWorkspace(): Workspace {
  const workspace = new Workspace();
  onTestFinished(() => workspace.remove());
  return workspace;
}

/** A workspace that the tests of a file or a `describe` block share. */
export function useWorkspace(): Workspace {
  const workspace = new Workspace();
  afterAll(() => workspace.remove());
  return workspace;
}

/** An operator's folder, with XDG folders of its own. */
export class Workspace {
  readonly dir = realpathSync(mkdtempSync(join(tmpdir(), 'quorate-')));
  readonly file = this.path('quorate.yaml');
  /** Added to the environment of everything that runs here. Tests may change it. */
  readonly env: NodeJS.ProcessEnv = { ...privateFolders(this.dir), ...(THRIFTY && { XDG_CACHE_HOME: FILE_CACHE }) };
  /** How long a command may take, if not the usual time. */
  deadlineMs?: number;
  private readonly started: Running[] = [];

  path(...parts: string[]): string {
    return join(this.dir, ...parts);
  }

  /** Writes an object as YAML, and text or bytes as they are. Gives the file's path. */
  write(content: object | string, name = 'quorate.yaml'): string {
    const verbatim = typeof content === 'string' || content instanceof Uint8Array;
    const path = this.path(name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, verbatim ? content : stringify(content, { aliasDuplicateObjects: false }));
    return path;
  }

  /** Gives the test process this workspace's environment until the test ends, for calling the library. */
  enter() {
    for (const [variable, value] of Object.entries(this.env)) vi.stubEnv(variable, value);
    onTestFinished(() => void vi.unstubAllEnvs());
  }

  spawn(...args: string[]): Running {
    const { program, failure } = inject('cli');
    if (failure) throw new Error(`The command line did not build: ${failure}`);
    return this.start(process.execPath, [program, ...args]);
  }

  quorate(...args: string[]): Promise<Result> {
    return this.spawn(...args).result;
  }

  /** Like `quorate`, but throws with the output unless it exits 0. */
  async ok(...args: string[]): Promise<Result> {
    return succeeded(['quorate', ...args], await this.quorate(...args));
  }

  /** Runs shell text here, and gives its output. Any failing command throws. */
  async shell(script: string): Promise<string> {
    return succeeded([script], await this.start('sh', ['-ec', script]).result).stdout;
  }

  /** Runs the real etcdctl as `quorate env` sets it up, and gives its output. Throws if it fails. */
  async etcdctl(...args: string[]): Promise<string> {
    const env = await this.etcdctlEnv();
    // etcdctl refuses a flag that repeats a variable.
    for (const [, flag = ''] of args.map((arg) => /^--([\w-]+)/.exec(arg) ?? [])) {
      delete env[`ETCDCTL_${flag.toUpperCase().replaceAll('-', '_')}`];
    }
    const patient = { ETCDCTL_DIAL_TIMEOUT: '20s', ETCDCTL_COMMAND_TIMEOUT: '30s' };
    const defaults = args.some((arg) => /^--(dial|command)-timeout/.test(arg)) ? {} : patient;
    return output(etcdProgram(VERSIONS.v35, 'etcdctl'), args, {
      cwd: this.dir,
      env: { ...process.env, ...defaults, ...env },
    });
  }

  /** The `ETCDCTL_` variables that a shell has after `eval "$(quorate env)"`. */
  async etcdctlEnv(): Promise<Record<string, string>> {
    const { stdout } = await this.ok('env');
    const variables = await this.shell(`${stdout}\nenv`);
    return Object.fromEntries([...variables.matchAll(/^(ETCDCTL_\w+)=(.*)$/gm)].map(([, key, value]) => [key, value]));
  }

  /** The endpoints and credentials that `quorate env` gives now. Later changes to its files do not reach them. */
  async connection(): Promise<Connection> {
    const env = await this.etcdctlEnv();
    const read = (path?: string) => (path ? readFileSync(path, 'utf8') : undefined);
    return {
      endpoints: env.ETCDCTL_ENDPOINTS?.split(',') ?? [],
      ca: read(env.ETCDCTL_CACERT),
      cert: read(env.ETCDCTL_CERT),
      key: read(env.ETCDCTL_KEY),
      insecure: env.ETCDCTL_INSECURE_SKIP_TLS_VERIFY === 'true',
    };
  }

  /** The processes whose command lines name this workspace, as those of its local members do. */
  async processes(): Promise<{ pid: number; command: string }[]> {
    const table = await output('ps', ['-A', '-ww', '-o', 'pid=', '-o', 'args=']);
    return [...table.matchAll(/^\s*(\d+) (.*)$/gm)]
      .map(([, pid, command = '']) => ({ pid: Number(pid), command }))
      .filter(({ command }) => command.includes(`${this.dir}/`));
  }

  async remove() {
    for (const running of this.started) running.killGroup('SIGKILL');
    await until(`the processes of ${this.dir} to end`, async () => {
      const left = await this.processes();
      for (const { pid } of left) killIfAlive(pid, 'SIGKILL');
      return left.length === 0;
    });
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }

  private start(program: string, args: string[]): Running {
    const running = start(program, args, {
      cwd: this.dir,
      env: { ...process.env, ...this.env },
      deadlineMs: this.deadlineMs,
    });
    this.started.push(running);
    return running;
  }
}
