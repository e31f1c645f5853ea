import type { Layout } from '../catalog/layout.js';
import type { Host, HostReader } from '../host/host.js';
import type { AvailableBinary } from '../model/binary.js';
import type { ImageStore } from '../runtimes/runtime.js';
import type { SourceSpec } from '../spec/types.js';
import type { Obstacle } from '../util/errors.js';
import type { Script } from '../util/shell.js';

/** What one member wants from its source. */
export interface BinaryRequest<S extends SourceSpec = SourceSpec> {
  source: S;
  /** `etcd.version`, as in the spec. */
  version?: string;
  layout: Layout;
  privileged: boolean;
  /** Set under a runtime that runs images: where the image has to go. */
  images?: ImageStore;
}

export interface Source<S extends SourceSpec = SourceSpec> {
  /** Asks all of its questions before it awaits any, so that they share the round trip. Changes no host. */
  inspect(order: BinaryRequest<S>, host: HostReader): Promise<AvailableBinary | Obstacle>;
  /** The offer on a typical Linux host, for `render`. */
  assume(order: BinaryRequest<S>): Pick<AvailableBinary, 'program' | 'image'>;
  /** The operator's share of the work, done before any host changes: download, verify, cache. */
  fetch(order: BinaryRequest<S>, offer: AvailableBinary, report: (message: string) => void): Promise<void>;
  /** Atomic, and harmless to a running etcd. Starts nothing. */
  install(order: BinaryRequest<S>, offer: AvailableBinary, host: Host): Promise<void>;
  /** Removes what `traces` finds and stands for, unless another cluster uses it. Never touches data or services. */
  uninstall(layout: Layout): Script | undefined;
  /** Patterns for the paths of which one exists while `uninstall` has work to do. */
  traces?(layout: Layout): Script;
}
