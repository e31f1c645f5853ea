import { randomBytes } from 'node:crypto';
import { ADMIN_NAME } from '../../catalog/certificate-policy.js';
import { atLeast } from '../../catalog/version.js';
import { AuthClient } from '../../etcd/auth.js';
import { EtcdClient } from '../../etcd/client.js';
import { type Permission, spell } from '../../model/permissions.js';
import { votingNodes } from '../../model/queries.js';
import type { UserEdit } from '../../model/store.js';
import { STORE_TIMEOUT } from '../../observe/store.js';
import type { StepOf } from '../../steps/step.js';
import { failure } from '../../util/errors.js';
import type { Context } from './context.js';
import { throughVoters } from './store.js';

function administer(context: Context, purpose: string, work: (auth: AuthClient) => Promise<void>): Promise<void> {
  return throughVoters(context, purpose, (endpoint) =>
    EtcdClient.use(endpoint, STORE_TIMEOUT, (client) => work(new AuthClient(client))),
  );
}

export function switchAuth({ enabled }: StepOf<'switch-auth'>, context: Context): Promise<void> {
  return administer(context, `turn auth ${enabled ? 'on' : 'off'}`, async (auth) => {
    context.checkLock();
    await auth.setEnabled(enabled);
  });
}

export function setRoles({ roles }: StepOf<'set-roles'>, context: Context): Promise<void> {
  return administer(context, 'set the roles', async (auth) => {
    const existing = new Set(await auth.roles());
    for (const { name, after } of roles) {
      context.checkLock();
      if (!after && existing.has(name)) await auth.deleteRole(name);
      if (after && !existing.has(name)) await auth.addRole(name);
      if (after && name !== ADMIN_NAME) await setPermissions(auth, name, after);
    }
  });
}

/** Grants come first, so that a client that keeps a right is never without it. */
async function setPermissions(auth: AuthClient, role: string, wanted: Permission[]): Promise<void> {
  const grantMissing = async (): Promise<void> => {
    const held = new Set((await auth.permissions(role)).map(spell));
    for (const permission of wanted) if (!held.has(spell(permission))) await auth.permit(role, permission);
  };
  await grantMissing();
  const unclaimed = new Set(wanted.map(spell));
  const surplus = (await auth.permissions(role)).filter((permission) => !unclaimed.delete(spell(permission)));
  const ranges = new Map(surplus.map((permission) => [JSON.stringify([permission.key, permission.end]), permission]));
  for (const permission of ranges.values()) await auth.forbid(role, permission);
  // Where two ranges start at one key etcd may add a grant instead of replacing it, and revoking takes both.
  if (ranges.size > 0) await grantMissing();
}

export function setUsers({ users }: StepOf<'set-users'>, context: Context): Promise<void> {
  return administer(context, 'set the users', async (auth) => {
    const existing = new Set(await auth.users());
    for (const user of users) {
      context.checkLock();
      if (user.after) await setUser(auth, user, existing.has(user.name), context);
      else if (existing.has(user.name)) await auth.deleteUser(user.name);
    }
  });
}

async function setUser(auth: AuthClient, edit: UserEdit, exists: boolean, context: Context): Promise<void> {
  const { name, after = [], setsPassword } = edit;
  const password = context.secretValues.password(name);
  if (!exists) await auth.addUser(name, password ?? standInFor(name, context));
  else if (password && setsPassword) await setPassword(auth, name, password, context);
  if (setsPassword) context.secretValues.verdicts.set(name, true);
  const held = await auth.rolesOf(name);
  for (const role of after) if (!held.includes(role)) await auth.grant(name, role);
  for (const role of held) if (!after.includes(role)) await auth.revoke(name, role);
}

/**
 * A password that nobody knows, where having none will not do. 3.3 has no such users, and one that was made without a
 * password never takes one, which for root could not be mended while auth is on.
 */
function standInFor(name: string, { facts }: Context): Buffer | undefined {
  const modern = votingNodes(facts).every(({ settings }) => settings && atLeast(settings.version, '3.4'));
  return modern && name !== ADMIN_NAME ? undefined : Buffer.from(randomBytes(32).toString('hex'));
}

/** A user that was made without a password has to be made again. With auth off that cannot be told, and harms nobody. */
async function setPassword(auth: AuthClient, name: string, password: Buffer, { facts }: Context): Promise<void> {
  if (facts.store?.enabled) {
    await auth.changePassword(name, password);
    if ((await auth.logIn(name, password)) === 'accepted') return;
    if (name === ADMIN_NAME) {
      const hint = 'Apply with `auth.enabled: false` and then with true, or remove its `password`.';
      throw failure(
        'root-password',
        'the user root was made without a password, and cannot take one with auth on',
        hint,
      );
    }
  }
  await auth.deleteUser(name);
  await auth.addUser(name, password);
}
