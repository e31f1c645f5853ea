import { Duplex, PassThrough } from 'node:stream';
import { connect, createSecureContext, createServer } from 'node:tls';
import type { KeyPair } from '../model/certificate.js';
import { messageOf } from '../util/errors.js';
import { SECOND, within } from '../util/time.js';

const DEADLINE = 30 * SECOND;

/**
 * Why somebody who trusts only `ca` would refuse this pair, as a server's or as a client's. It is a real handshake in
 * memory, so every rule of a chain counts: dates, usages, path lengths and name constraints.
 */
export async function whyRefused(pair: KeyPair, ca: string): Promise<string | undefined> {
  const [up, down] = [new PassThrough(), new PassThrough()];
  const [near, far] = [Duplex.from({ readable: down, writable: up }), Duplex.from({ readable: up, writable: down })];
  // Go has no least size for a CA's key, so OpenSSL's must not decide.
  const options = { ...pair, ca, allowPartialTrustChain: true, ciphers: 'DEFAULT:@SECLEVEL=1' };
  const verdict = new Promise<string | undefined>((resolve) => {
    const refuse = (error: unknown): void =>
      resolve(/md too weak/.test(messageOf(error)) ? 'it is signed with SHA-1 or MD5' : messageOf(error));
    for (const end of [near, far]) end.on('error', refuse);
    const secureContext = createSecureContext(options);
    // The context that a server makes by itself does not take an intermediate for an anchor.
    createServer({ requestCert: true, rejectUnauthorized: false, SNICallback: (_, use) => use(null, secureContext) })
      .on('secureConnection', (socket) => {
        socket.on('error', refuse);
        resolve(socket.authorized ? undefined : `${inWords(socket.authorizationError)} for a client`);
      })
      .emit('connection', far);
    connect({ secureContext, socket: near, servername: 'trial', checkServerIdentity: () => undefined }).on(
      'error',
      refuse,
    );
  }).catch(messageOf);
  try {
    return await within(DEADLINE, verdict, () => new Error('a trial handshake did not end'));
  } finally {
    near.destroy();
    far.destroy();
  }
}

/** A server is told only OpenSSL's code, such as INVALID_PURPOSE. */
function inWords(code: unknown): string {
  return String(code).toLowerCase().replaceAll('_', ' ');
}
