import type { Image } from './service.js';

/** What a source would give a host. Plain data: it is part of the facts. */
export interface AvailableBinary {
  /** The exact version that the file comes to on this host. */
  version: string;
  /** Where `etcd` is, or will be once installed. */
  program: string;
  /** Likewise `etcdctl`, unless the source has none. */
  etcdctl?: string;
  /** What a container runtime runs. Its programs are on the host as well, for snapshots and login shells. */
  image?: Image;
  installed: boolean;
  /** Whether an upgrade overwrites `program`, so that going back needs a spare copy. */
  overwritten: boolean;
  /** Completes "install etcd 3.5.16 from …". Holds no credentials. */
  origin: string;
  /** What `fetch` and `install` need to know of the host, in the source's own terms. */
  variant: string;
}
