import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { within } from '../util/time.js';
import { dial, type Endpoint } from './dial.js';
import { inParallel, type KeyStore, type Write } from './keys.js';

interface Reply {
  errorCode?: number;
  message?: string;
  cause?: string;
  node?: { value?: string; dir?: boolean; modifiedIndex: number };
}

/** The v2 store answered, and said no. */
export class V2Error extends Error {}

const CONNECTIONS = 8;
const WRITES_PER_BATCH = 64;
const [NOT_FOUND, COMPARE_FAILED, NOT_A_FILE, NOT_A_DIRECTORY, EXISTS] = [100, 101, 102, 104, 105];

/** The v2 store has no transactions: each key is a request, over a few connections that stay open. */
export async function useV2Store<T>(
  endpoint: Endpoint,
  timeoutMs: number,
  work: (store: KeyStore) => Promise<T>,
): Promise<T> {
  const agent = new Agent({ keepAlive: true, maxSockets: CONNECTIONS });
  agent.createConnection = (_, done) => {
    dial(endpoint, 'http/1.1', timeoutMs).then(
      (socket) => done?.(null, socket),
      (error: Error) => (done as (error: Error) => void)(error),
    );
    return undefined;
  };
  const call = (method: string, key: string, query: string, form?: string): Promise<Reply> => {
    const path = `/v2/keys${key.split('/').map(encodeURIComponent).join('/')}?${query}`;
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    const asking = request({ agent, method, path, headers });
    // An error after the deadline has nobody left to hear it.
    asking.on('error', () => {}).end(form);
    const reply = once(asking, 'response').then(([response]) => replyOf(response));
    return within(timeoutMs, reply, () => new Error(`no answer in ${timeoutMs / 1000} s`));
  };
  const send = ({ key, revision, value, directory }: Write): Promise<Reply> => {
    const condition = revision === 0 ? 'prevExist=false' : `prevIndex=${revision}`;
    // etcd takes no condition on a directory.
    if (!value) return call('DELETE', key, directory ? 'dir=true&recursive=true' : condition);
    return call('PUT', key, condition, `value=${encodeURIComponent(Buffer.from(value).toString())}`);
  };
  try {
    return await work({
      read: (keys, _, each) =>
        inParallel(keys, CONNECTIONS, async (key) => {
          const node = nodeOf(await call('GET', key, 'quorum=true'), [NOT_FOUND, NOT_A_DIRECTORY]);
          each(key, {
            revision: node?.modifiedIndex ?? 0,
            value: Buffer.from(node?.value ?? ''),
            directory: node?.dir,
          });
        }),
      batches: (writes) =>
        Array.from({ length: Math.ceil(writes.length / WRITES_PER_BATCH) }, (_, i) =>
          writes.slice(i * WRITES_PER_BATCH, (i + 1) * WRITES_PER_BATCH),
        ),
      async write(batch) {
        let all = true;
        await inParallel(batch, CONNECTIONS, async (write) => {
          if (!nodeOf(await send(write), [NOT_FOUND, COMPARE_FAILED, NOT_A_FILE, EXISTS])) all = false;
        });
        return all;
      },
    });
  } finally {
    agent.destroy();
  }
}

async function replyOf(response: IncomingMessage): Promise<Reply> {
  const body = await text(response);
  if (body.startsWith('{')) return JSON.parse(body);
  throw new Error(`the v2 API answers with HTTP ${response.statusCode}`);
}

function nodeOf({ node, errorCode = 0, message, cause }: Reply, expected: number[]): Reply['node'] {
  if (node || expected.includes(errorCode)) return node;
  const said = `the v2 store says: ${message}${cause ? ` (${cause})` : ''}`;
  // From 300 up the trouble is raft's, and may pass.
  throw errorCode > 0 && errorCode < 300 ? new V2Error(said) : new Error(said);
}
