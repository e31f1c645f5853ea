// The three ways to get the same cluster: shell scripts, Quorate and a playbook.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { etcdProgram, VERSIONS } from '../test/support/builds.js';
import type { Connection } from '../test/support/client.js';
import type { Lab } from '../test/support/lab.js';
import { output, run } from '../test/support/run.js';
import type { Workspace } from '../test/support/workspace.js';
import { logInToAll, type Side } from './measure.js';

export const FOUNDERS = [1, 2, 3];
export const NEWCOMERS = [4, 5];

/** The setting that a roll changes. etcd shows the value in force among its metrics. */
export const QUOTA = 4_000_000_000;

export interface Tool {
  create(): Promise<unknown>;
  noop(): Promise<unknown>;
  roll(): Promise<unknown>;
  /** Adds the newcomers, with the quota if there has been a roll. */
  grow?(rolled: boolean): Promise<unknown>;
  credentials(): Promise<Omit<Connection, 'endpoints'>>;
  /** Closes what a job has left open, so that every job starts with a login. */
  hangUp?(): Promise<unknown>;
}

export async function prepareTools(lab: Lab, workspace: Workspace): Promise<Record<Side, Tool>> {
  const addresses = (hosts: number[]) => hosts.map((i) => lab.address(i));
  const founders = addresses(FOUNDERS);
  const key = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes';
  await workspace.shell(`mkdir ready sockets
openssl req -x509 ${key} -subj /CN=ca -keyout ca.key -out ready/ca.crt
openssl req -x509 ${key} -subj /CN=member -CA ready/ca.crt -CAkey ca.key -keyout ready/member.key -out ready/member.crt \
  -addext basicConstraints=CA:FALSE -addext subjectAltName=${addresses([...FOUNDERS, ...NEWCOMERS]).map((address) => `IP:${address}`)}`);

  const env = {
    ...process.env,
    BINARIES: dirname(etcdProgram(VERSIONS.v35)),
    CERTIFICATES: workspace.path('ready'),
    ANSIBLE_CONFIG: join(import.meta.dirname, 'ansible/ansible.cfg'),
    ANSIBLE_HOME: workspace.path('ansible'),
    ANSIBLE_SSH_CONTROL_PATH_DIR: workspace.path('sockets'),
    LC_ALL: 'C.UTF-8',
  };
  const read = (name: string) => readFileSync(workspace.path('ready', name), 'utf8');
  const readyMade = async () => ({ ca: read('ca.crt'), cert: read('member.crt'), key: read('member.key') });
  const script = (name: string, ...args: string[]) => output(join(import.meta.dirname, 'script', name), args, { env });
  const playbook = (...args: string[]) =>
    output('ansible-playbook', ['-i', founders.join(), join(import.meta.dirname, 'ansible/etcd.yml'), ...args], {
      env,
    });

  function apply(members: number, rolled: boolean) {
    workspace.write(lab.spec(members, rolled ? { options: { 'quota-backend-bytes': QUOTA } } : {}));
    return workspace.ok('apply', '--yes');
  }

  return {
    baseline: {
      create: () => script('create.sh', ...founders),
      noop: () => logInToAll(founders),
      roll: () => script('roll.sh', `ETCD_QUOTA_BACKEND_BYTES=${QUOTA}`, ...founders),
      grow: () => script('grow.sh', founders.join(' '), ...addresses(NEWCOMERS)),
      credentials: readyMade,
    },
    quorate: {
      create: () => apply(3, false),
      noop: () => apply(3, false),
      roll: () => apply(3, true),
      grow: (rolled) => apply(5, rolled),
      credentials: () => workspace.connection(),
    },
    ansible: {
      create: () => playbook(),
      noop: () => playbook(),
      roll: () => playbook('-e', `quota=${QUOTA}`),
      credentials: readyMade,
      async hangUp() {
        for (const socket of readdirSync(workspace.path('sockets')))
          await run('ssh', ['-S', workspace.path('sockets', socket), '-O', 'exit', lab.address(1)]);
      },
    },
  };
}
