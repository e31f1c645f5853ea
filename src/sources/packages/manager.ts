import { posix } from 'node:path';
import type { Layout } from '../../catalog/layout.js';
import type { Host, HostReader } from '../../host/host.js';
import type { AvailableBinary } from '../../model/binary.js';
import type { SourceSpec } from '../../spec/types.js';
import type { Obstacle } from '../../util/errors.js';
import { type Script, sh } from '../../util/shell.js';
import type { BinaryRequest } from '../source.js';
import { unpackedFolder } from './unpacked.js';

export type PackageSpec = Extract<SourceSpec, { type: 'package' }>;
export type PackageOrder = BinaryRequest<PackageSpec>;

export interface PackageManager {
  /** Also the first word of its offers' `variant`. */
  name: string;
  /** Nothing, on a host that does not go by this manager. */
  inspect(order: PackageOrder, host: HostReader): Promise<AvailableBinary | Obstacle | undefined>;
  install(order: PackageOrder, offer: AvailableBinary, host: Host): Promise<void>;
  /** Does nothing on a host where `install` did nothing. */
  uninstall(layout: Layout): Script;
  /** The file that is there from `install` as root until `uninstall`. */
  markerOf(layout: Layout): string;
}

/** What a host has already. */
export interface Present {
  version: string;
  /** Whether `install` would have nothing left to do. */
  complete: boolean;
  /** Other clusters that run the same files. */
  sharedWith: string[];
}

/** The folder of a host's etcd: the system's, or without root the one that the packages are unpacked into. */
export function programFolder({ layout, privileged }: PackageOrder, version: string): string {
  return privileged ? '/usr/bin' : unpackedFolder(layout, version);
}

export function sharedVersion(present: string, clusters: string[], wanted: string): Obstacle {
  return {
    problem: `the package of etcd ${present} also serves the cluster ${clusters.join(' and ')}, so it cannot become ${wanted}`,
    hint: 'Clusters that share a host and its package share one version. Give this one the release source instead.',
  };
}

/** A pattern for a marker and its like in other clusters. */
export function markersLike(marker: string): Script {
  return sh`${posix.dirname(posix.dirname(marker))}/*/${posix.basename(marker)}`;
}

/** Runs `removal` with the marker's packages in `$names`. While another cluster uses them, it inherits them instead. */
export function releasing(marker: string, removal: Script): Script {
  return sh`
    if [ -f ${marker} ]; then (
      heir=
      for other in ${markersLike(marker)}; do
        if [ "$other" != ${marker} ]; then heir=$other; fi
      done
      names=$(sed -n 's/^installed //p' ${marker} | sort -u)
      if [ -n "$heir" ]; then cat ${marker} >>"$heir"; else ${removal}; fi
      rm ${marker}
    ) fi`;
}
