/** Where one cluster's things live on one host. */
export interface Layout {
  /** Root-only: the record, the CA and snapshots. */
  state: string;
  /** Certificates and other files that the service reads, in a folder per member. */
  config: string;
  /** Binaries, in a folder per version. */
  binaries: string;
  /** What ends with a reboot: the lock. */
  run: string;
}

export function systemLayout(cluster: string): Layout {
  return {
    state: `/var/lib/quorate/${cluster}`,
    config: `/etc/quorate/${cluster}`,
    binaries: `/opt/quorate/${cluster}`,
    run: `/var/run/quorate/${cluster}`,
  };
}

export function defaultBackupDir(cluster: string): string {
  return `/var/backups/etcd/${cluster}`;
}

export function userLayout(cluster: string, stateHome: string): Layout {
  const root = `${stateHome}/quorate/${cluster}`;
  return { state: `${root}/state`, config: `${root}/config`, binaries: `${root}/bin`, run: `${root}/run` };
}

export function userDataDir(cluster: string, member: string, stateHome: string): string {
  return `${stateHome}/quorate/${cluster}/data/${member}`;
}

/** The state folder on another machine, whose XDG variables a non-interactive login does not see. */
export const REMOTE_STATE_HOME = '~/.local/state';
