import { ACCESS, bytesOf, latin1Of, type Permission } from '../model/permissions.js';
import type { EtcdClient } from './client.js';
import { GrpcError } from './grpc.js';
import { encode } from './wire.js';

export const DENIAL = /permission denied|user name is empty|user name not found/;

export function isDenial(error: unknown): boolean {
  return error instanceof GrpcError && DENIAL.test(error.message);
}

/** etcd's Auth service. Field numbers are those of rpc.proto and auth.proto. */
export class AuthClient {
  constructor(private readonly client: EtcdClient) {}

  /** By trying to log in: AuthStatus came with 3.5, and goes through raft to members that may be older. */
  async isEnabled(): Promise<boolean> {
    return (await this.logIn('quorate-probe', '')) !== 'off';
  }

  async logIn(name: string, password: Uint8Array | string): Promise<'accepted' | 'refused' | 'off'> {
    try {
      await this.client.call('Auth/Authenticate', { 1: name, 2: password });
      return 'accepted';
    } catch (error) {
      if (error instanceof GrpcError && error.message.includes('authentication is not enabled')) return 'off';
      if (error instanceof GrpcError && error.message.includes('authentication failed')) return 'refused';
      throw error;
    }
  }

  async setEnabled(enabled: boolean): Promise<void> {
    await this.client.call(enabled ? 'Auth/AuthEnable' : 'Auth/AuthDisable');
  }

  async roles(): Promise<string[]> {
    return (await this.client.call('Auth/RoleList')).texts(2);
  }

  async users(): Promise<string[]> {
    return (await this.client.call('Auth/UserList')).texts(2);
  }

  async permissions(role: string): Promise<Permission[]> {
    return (await this.client.call('Auth/RoleGet', { 1: role })).messages(2).map((permission) => ({
      access: ACCESS[permission.number(1)] ?? 'read',
      key: latin1Of(permission.bytes(2)),
      end: latin1Of(permission.bytes(3)),
    }));
  }

  async rolesOf(user: string): Promise<string[]> {
    return (await this.client.call('Auth/UserGet', { 1: user })).texts(2).sort();
  }

  async addRole(role: string): Promise<void> {
    await this.client.call('Auth/RoleAdd', { 1: role });
  }

  async deleteRole(role: string): Promise<void> {
    await this.client.call('Auth/RoleDelete', { 1: role });
  }

  async permit(role: string, { access, key, end }: Permission): Promise<void> {
    const permission = encode({ 1: ACCESS.indexOf(access), 2: bytesOf(key), 3: end ? bytesOf(end) : undefined });
    await this.client.call('Auth/RoleGrantPermission', { 1: role, 2: permission });
  }

  async forbid(role: string, { key, end }: Permission): Promise<void> {
    await this.client.call('Auth/RoleRevokePermission', { 1: role, 2: bytesOf(key), 3: bytesOf(end) });
  }

  /** Never leave the password out on 3.3, which would take the empty one. */
  async addUser(user: string, password?: Uint8Array): Promise<void> {
    await this.client.call('Auth/UserAdd', { 1: user, 2: password, 3: encode({ 1: password === undefined }) });
  }

  async deleteUser(user: string): Promise<void> {
    await this.client.call('Auth/UserDelete', { 1: user });
  }

  async changePassword(user: string, password: Uint8Array): Promise<void> {
    await this.client.call('Auth/UserChangePassword', { 1: user, 2: password });
  }

  async grant(user: string, role: string): Promise<void> {
    await this.client.call('Auth/UserGrantRole', { 1: user, 2: role });
  }

  async revoke(user: string, role: string): Promise<void> {
    await this.client.call('Auth/UserRevokeRole', { 1: user, 2: role });
  }
}
