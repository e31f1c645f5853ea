// What each job must have achieved, asked of etcd itself, so that no side wins by doing less.
import { once } from 'node:events';
import { get } from 'node:https';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { Client, type Connection } from '../test/support/client.js';
import type { Lab } from '../test/support/lab.js';
import type { Tool } from './tools.js';

const TIMEOUT_MS = 10_000;

export async function connectionTo(lab: Lab, tool: Tool, hosts: number[]): Promise<Connection> {
  return { ...(await tool.credentials()), endpoints: hosts.map((i) => `https://${lab.address(i)}:2379`) };
}

/** Every member takes a write, and knows exactly these members as voters. */
export async function expectHealthy(connection: Connection) {
  const peers = connection.endpoints.map((endpoint) => endpoint.replace(/2379$/, '2380'));
  for (const endpoint of connection.endpoints) {
    const client = new Client(endpoint, connection);
    try {
      await client.put('bench', endpoint, TIMEOUT_MS);
      expect(await client.voters(TIMEOUT_MS)).toEqual(peers);
    } finally {
      client.close();
    }
  }
}

/** One of etcd's metrics, from each member. */
export function metric(name: string, { endpoints, ca, cert, key }: Connection): Promise<number[]> {
  return Promise.all(
    endpoints.map(async (endpoint) => {
      const request = get(`${endpoint}/metrics`, {
        ca,
        cert,
        key,
        agent: false,
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      const [response] = await once(request, 'response');
      const found = new RegExp(`^${name} (\\S+)$`, 'm').exec(await text(response));
      if (!found) throw new Error(`${endpoint} has no metric ${name}`);
      return Number(found[1]);
    }),
  );
}

export async function expectQuota(connection: Connection, bytes: number) {
  expect(await metric('etcd_server_quota_backend_bytes', connection)).toEqual(connection.endpoints.map(() => bytes));
}
