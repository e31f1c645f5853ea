import { ADMIN_NAME } from '../../catalog/certificate-policy.js';
import { type Client, clientsOf } from '../../model/clients.js';
import type { Facts } from '../../model/facts.js';
import type { Store } from '../../model/store.js';
import type { AuthSpec, Spec } from '../../spec/types.js';
import { listed } from '../../util/data.js';

const GATEWAY =
  "With auth on, etcd's JSON gateway refuses every certificate that has a common name. Its clients, such as Patroni, need a password, and `commonName: false` or `quorate certs issue --no-common-name`. Apply that with `auth.enabled: false`, give them the password, and run `quorate restart` so that they reconnect. Then turn auth on.";

/** Who has no access once auth is on, and what gives it back. */
export function shutOutWarnings(spec: Spec, facts: Facts): string[] {
  const [{ auth }, { store }] = [spec.etcd, facts];
  if (!auth?.enabled || !store || store.unknown) return [];
  const clients = clientsOf(spec, facts);
  const verdicts = clients.map((client) => ({ ...client, obstacle: obstacleOf(client, auth, store) }));
  const shutOut = verdicts.flatMap(({ name, obstacle }) =>
    obstacle ? `Auth shuts out the client ${name}: ${obstacle}.` : [],
  );
  if (store.enabled) return shutOut;
  const named = verdicts.filter(({ user, obstacle }) => user && !obstacle).map(({ name }) => name);
  return [
    ...shutOut,
    'Once auth is on, a client needs a user: the one its certificate names, or a password.',
    GATEWAY,
    ...(named.length > 0
      ? [`The JSON gateway will refuse ${listed(named)}, for the common name. gRPC will work.`]
      : []),
  ];
}

function obstacleOf({ user, isNamedNow }: Client, auth: AuthSpec, store: Store): string | undefined {
  if (user === undefined || user === ADMIN_NAME) return undefined;
  if (user === '') {
    if (!auth.users.some(({ password, roles }) => password && roles.length > 0))
      return 'its certificate names no user, and no user in `auth.users` has a password and a role';
    return isNamedNow && !store.enabled
      ? 'its certificate loses its name only in this run, and the JSON gateway refuses the connections that it has. Apply with `auth.enabled: false` first'
      : undefined;
  }
  const declared = auth.users.find(({ name }) => name === user);
  const found = declared?.absent ? undefined : (declared ?? store.users.find(({ name }) => name === user));
  if (!found) return `there is no user ${user}. Add it to \`auth.users\`, unless the client logs in with a password`;
  return found.roles.length === 0 ? `the user ${user} has no role` : undefined;
}
