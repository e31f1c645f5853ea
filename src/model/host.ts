export interface Account {
  user: string;
  /** Absent: the user's own. */
  group?: string;
}

/** A text file that Quorate owns on a host. */
export interface HostFile {
  path: string;
  content: string;
  /** Octal, as for chmod. */
  mode: string;
  /** The account whose group the file belongs to. Its owner is always the one who writes it. */
  sharedWith?: Account;
}

export interface Listener {
  address: string;
  port: number;
}

/** Where a folder really is, or would be once it is made. */
export interface Disk {
  /** With every link followed. */
  realPath: string;
  /** Equal for two paths on one host exactly if they lead to the same folder, through links or mounts. */
  folderId: string;
  mount: string;
  freeBytes: number;
  inMemory: boolean;
  /** A mount point on the way to the folder that has nothing mounted on it. */
  missingMount?: string;
}

/** Whether `path` is `folder` or is within it. */
export function liesIn(path: string, folder: string): boolean {
  return `${path}/`.startsWith(`${folder}/`);
}
