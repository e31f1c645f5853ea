import type { Host, HostReader } from '../host/host.js';
import type { Layout } from '../host/layout.js';
import type { Script } from '../host/shell.js';
import type { Image, ImageStore } from '../runtimes/runtime.js';
import type { SourceSpec } from '../spec/types.js';

/** What one member wants from its source. */
export interface Order<S extends SourceSpec = SourceSpec> {
  source: S;
  /** `etcd.version`, as in the spec. */
  version?: string;
  layout: Layout;
  privileged: boolean;
  /** Set under a runtime that runs images: where the image has to go. */
  images?: ImageStore;
}

/** What a source would give a host. Plain data: it is part of the facts. */
export interface Offer {
  /** The exact version that the file comes to on this host. */
  version: string;
  /** Where `etcd` is, or will be once installed. */
  program: string;
  /** Likewise `etcdctl`, unless the source has none. */
  etcdctl?: string;
  /** What a container runtime runs. Its programs are on the host as well, for snapshots and login shells. */
  image?: Image;
  installed: boolean;
  /** Whether `program` itself is in place. Only a source that can install it ahead of its tools says. */
  serverInstalled?: boolean;
  /** Whether an upgrade overwrites `program`, so that going back needs a spare copy. */
  overwritten: boolean;
  /** Completes "install etcd 3.5.16 from …". Holds no credentials. */
  origin: string;
  /** What `fetch` and `install` need to know of the host, in the source's own terms. */
  variant: string;
}

/** etcd itself, or etcdctl and etcdutl. */
export type Part = 'server' | 'tools';

/** Why a source cannot serve a host. */
export interface NoOffer {
  problem: string;
  hint: string;
}

export interface Source<S extends SourceSpec = SourceSpec> {
  /** Asks all of its questions before it awaits any, so that they share the round trip. Changes no host. */
  inspect(order: Order<S>, host: HostReader): Promise<Offer | NoOffer>;
  /** The offer on a typical Linux host, for `render`. */
  assume(order: Order<S>): Pick<Offer, 'program' | 'image'>;
  /** The operator's share of the work, done before any host changes: download, verify, cache. */
  fetch(order: Order<S>, offer: Offer, report: (message: string) => void): Promise<void>;
  /** Atomic, and harmless to a running etcd. Starts nothing. */
  install(order: Order<S>, offer: Offer, host: Host, part?: Part): Promise<void>;
  /** Removes what `traces` finds and stands for, unless another cluster uses it. Never touches data or services. */
  uninstall(layout: Layout): Script | undefined;
  /** Patterns for the paths of which one exists while `uninstall` has work to do. */
  traces?(layout: Layout): Script;
}
