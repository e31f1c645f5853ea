import type { Spec } from '../spec/types.js';
import type { Facts } from './facts.js';
import { issuedPair } from './settings.js';

export interface Client {
  name: string;
  /** The user that its certificate is to name: empty for none, and unset where a supplied one could not be read. */
  user?: string;
  /** Whether its host still has a managed certificate with a common name. */
  isNamedNow: boolean;
}

/** The file's clients, as etcd's auth sees them. */
export function clientsOf({ etcd }: Spec, facts: Facts): Client[] {
  return etcd.clientsAndProxies
    .filter(({ role }) => role === 'client')
    .map(({ name, client, commonName }) => {
      const found = facts.clientsAndProxies.find((node) => node.name === name);
      const issued = commonName === false ? '' : name;
      return {
        name,
        user: client.tls.type === 'files' ? found?.declared.supplied.client?.leaf?.commonName : issued,
        isNamedNow: Boolean(found?.leaves[issuedPair(found.folder, 'client').cert]?.commonName),
      };
    });
}
