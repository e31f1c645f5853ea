import type { Socket } from 'node:net';
import { failure, invalid, type QuorateError } from '../errors.js';
import type { HostSpec } from '../spec/types.js';
import { MINUTE, SECOND, within } from '../time.js';
import { diagnose } from './diagnose.js';
import type { Host, RunOptions } from './host.js';
import { type Elevation, type Reply, Session, SessionEnded } from './session.js';
import type { Script } from './shell.js';
import { sshTransport } from './ssh.js';
import { localTransport, type Transport, type Usage } from './transport.js';

/** sshd allows ten sessions on a connection unless told otherwise. */
const MOST_SESSIONS = 6;

export interface Connection extends Host {
  /** Starts to log in. How that went shows at the first use. */
  open(): void;
  /** Starts what a later `connect` would have to wait for. */
  expect(address: string, port: number): void;
  /** Connects and hangs up, so that `forwardingRefusal` can tell. Nothing need be listening. */
  knock(address: string, port: number): Promise<void>;
  /** Set once sshd has refused a `connect`, which looks to its caller like a closed port. */
  forwardingRefusal(): QuorateError | undefined;
}

/** A host, connected at its first use and again after the connection is lost. */
export function connect(spec: HostSpec, usage: Usage = {}): Connection {
  const elevation = elevationOf(spec);
  let link: Link | undefined;
  let untried = false;

  function currentLink(): Link {
    // A login that failed before its first use is reported, not repeated: that could lock the account.
    if (link?.first.ended && !untried) {
      link.abandon();
      link = undefined;
    }
    untried = false;
    link ??= new Link(spec.name === 'localhost' ? localTransport() : sshTransport(spec, usage), elevation);
    return link;
  }

  return {
    name: spec.name,
    open(): void {
      if (link) return;
      currentLink();
      untried = true;
    },
    expect(address: string, port: number): void {
      if (!link) return;
      const { first, transport } = link;
      first
        .ready()
        .then(() => first.ended || transport.expect?.(address, port))
        .catch(() => {});
    },
    async run(script: Script, { purpose, input, timeoutMs = MINUTE }: RunOptions): Promise<string> {
      const used = currentLink();
      const reply = await used.run(script, input, timeoutMs).catch((error: unknown) => {
        throw error instanceof SessionEnded ? diagnose(spec, `${used.transport.log()}\n${error.stderr}`) : error;
      });
      if (reply.status !== 0) throw scriptFailure(spec.name, purpose, reply);
      return reply.stdout;
    },
    async connect(address: string, port: number): Promise<Socket> {
      const { transport, first } = currentLink();
      await within(MINUTE, first.ready(), () => diagnose(spec, transport.log()));
      const refusal = refusalIn(spec, transport);
      if (refusal) throw refusal;
      return transport.dial(address, port);
    },
    async knock(address: string, port: number): Promise<void> {
      if (spec.name === 'localhost') return;
      const socket = await this.connect(address, port);
      // ssh accepts at once, and hangs up when it has sshd's answer.
      const closed = new Promise((resolve) => socket.on('error', resolve).on('close', resolve).resume().end());
      await within(5 * SECOND, closed, () => new Error('still open')).catch(() => socket.destroy());
    },
    forwardingRefusal: () => link && refusalIn(spec, link.transport),
    async close(): Promise<void> {
      await link?.close();
    },
  };
}

/** One connection and the shells on it. A further shell is opened only while the others are busy. */
class Link {
  readonly first: Session;
  private readonly sessions: Session[];
  private readonly idle: Session[];
  private readonly queue: (() => void)[] = [];
  private busy = 0;
  private limit = MOST_SESSIONS;

  constructor(
    readonly transport: Transport,
    private readonly elevation: Elevation,
  ) {
    this.first = new Session(transport.spawnShell(true), elevation);
    this.sessions = [this.first];
    this.idle = [this.first];
  }

  async run(script: Script, input: RunOptions['input'], timeoutMs: number): Promise<Reply> {
    while (this.busy >= this.limit) await new Promise<void>((resolve) => this.queue.push(resolve));
    this.busy++;
    try {
      const session = this.idle.shift() ?? (await this.openSession());
      if (session) {
        const reply = await session.run(script, { input, timeoutMs });
        this.idle.push(session);
        return reply;
      }
    } finally {
      this.busy--;
      this.queue.shift()?.();
    }
    return this.run(script, input, timeoutMs);
  }

  async close(): Promise<void> {
    for (const session of this.sessions) session.hangUp();
    const closed = Promise.all(this.sessions.map((session) => session.closed));
    await within(SECOND, closed, () => new Error('still open')).catch(() => {});
    this.abandon();
  }

  abandon(): void {
    for (const session of this.sessions) session.kill();
    this.transport.dispose();
  }

  /** Gives nothing where sshd's MaxSessions is reached, and makes do with the open shells from then on. */
  private async openSession(): Promise<Session | undefined> {
    await this.first.ready();
    const session = new Session(this.transport.spawnShell(false), this.elevation);
    this.sessions.push(session);
    try {
      await within(MINUTE, session.ready(), () => new SessionEnded('no answer within 60 s'));
      return session;
    } catch (error) {
      const full = error instanceof SessionEnded && error.stderr.includes('Session open refused');
      if (!full || this.limit === 1) throw error;
      this.limit = Math.max(1, this.sessions.filter(({ ended }) => !ended).length);
      return undefined;
    }
  }
}

function refusalIn({ name }: HostSpec, transport: Transport): QuorateError | undefined {
  if (!transport.log().includes('administratively prohibited')) return undefined;
  return failure(
    'ssh-forwarding',
    `sshd on ${name} refuses TCP forwarding, through which Quorate reaches etcd`,
    'Set "AllowTcpForwarding local" for this login in sshd_config, and let PermitOpen name the client port.',
  );
}

function elevationOf({ privileged, ssh: { sudo } }: HostSpec): Elevation {
  if (!privileged || sudo === false) return 'none';
  if (sudo === true) return 'sudo';
  const password = process.env[sudo.password.env];
  if (!password || password.includes('\n')) {
    throw invalid(
      'sudo-password',
      `the variable ${sudo.password.env} must hold the sudo password, on one line`,
      `Set it, for instance with: read -rs ${sudo.password.env} && export ${sudo.password.env}`,
    );
  }
  return { password };
}

function scriptFailure(host: string, purpose: string, { status, stderr }: Reply): Error {
  const said = stderr.trim().split('\n').slice(-8).join('\n') || `exit status ${status}`;
  const message = `could not ${purpose} on ${host}: ${said}`;
  if (/No space left on device|Disk quota exceeded/.test(stderr)) {
    return failure('disk-full', message, `Free some space on ${host}, then run the command again.`);
  }
  return failure('host-command', message, 'Mend the cause, then run the command again; it goes on from here.');
}
