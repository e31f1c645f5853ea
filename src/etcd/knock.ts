import type { Socket } from 'node:net';
import { connect } from 'node:tls';
import type { Connection } from '../host/connect.js';
import { readerOf } from '../host/reader.js';
import type { KeyPair } from '../model/certificate.js';
import type { Side } from '../model/settings.js';
import { sh } from '../util/shell.js';
import { SECOND, within } from '../util/time.js';
import { contextOf } from './dial.js';

/** `closed` is a refused connection, `silent` one that is never answered, and `rejected` a failed TLS handshake. */
export type Answer = 'open' | 'closed' | 'silent' | 'rejected';

export type Port = Pick<Side, 'address' | 'port' | 'secure'>;

const TIMEOUT = 5 * SECOND;

/** Calls one of etcd's ports from a host, as a member there would. Gives nothing where there is no way to try. */
export async function knock(from: Connection, port: Port, pair: Partial<KeyPair> = {}): Promise<Answer | undefined> {
  const ask = (socket: Socket): Promise<Answer> =>
    within(TIMEOUT, askVersion(socket, port, pair), () => new Error('no answer')).catch((): Answer => 'silent');
  // On this machine the connection itself fails. Over SSH, an error says nothing of the port.
  const answer = await from.tryPort(port.address, port.port, ask).catch((error: unknown) => {
    if (from.name !== 'localhost') return undefined;
    return error instanceof Error && error.name === 'AbortError' ? 'silent' : 'closed';
  });
  return answer ?? connectWithBash(from, port);
}

/** For a host whose sshd forwards to the client port alone. */
async function connectWithBash(from: Connection, { address, port }: Port): Promise<Answer | undefined> {
  const script = sh`timeout ${TIMEOUT / SECOND} bash -c ': <"/dev/tcp/$0/$1"' ${address} ${port}; printf %s $?`;
  const status = await readerOf(from)
    .ask(script)
    .catch(() => '');
  const answers: Record<string, Answer> = { 0: 'open', 1: 'closed', 124: 'silent' };
  return answers[status];
}

/** The peer port answers this even before there is a quorum. */
function askVersion(socket: Socket, { secure }: Port, pair: Partial<KeyPair>): Promise<Answer> {
  return new Promise((resolve) => {
    const stream = secure ? connect({ socket, secureContext: contextOf(pair), rejectUnauthorized: false }) : socket;
    let failure: Answer = 'closed';
    stream
      .on('secureConnect', () => (failure = 'rejected'))
      .on('data', () => resolve('open'))
      // Under TLS 1.2 the alert comes within the handshake, and fails the write with EPROTO.
      .on('error', ({ code = '' }: NodeJS.ErrnoException) => resolve(/SSL|EPROTO/.test(code) ? 'rejected' : failure))
      .on('close', () => resolve(failure))
      .write('GET /version HTTP/1.0\r\n\r\n');
  });
}
