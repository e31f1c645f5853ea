import type { SourceSpec } from '../spec/types.js';
import type { Obstacle } from '../util/errors.js';
import { below, locate, shown } from './download/location.js';
import type { Platform } from './platform.js';
import { pushedSource } from './pushed.js';
import type { Source } from './source.js';

type ReleaseSpec = Extract<SourceSpec, { type: 'release' }>;

const OFFICIAL_RELEASES = 'https://github.com/etcd-io/etcd/releases/download';

function buildFor({ system, machine, architecture }: Platform): string | Obstacle {
  if (system === 'Linux' && architecture) return `linux-${architecture}`;
  if (system === 'Darwin' && architecture) return `darwin-${architecture}`;
  return {
    problem: `the release source has no etcd for ${system} on ${machine}`,
    hint: 'It serves Linux on amd64, arm64, ppc64le and s390x, and macOS. Use the archive source with a build of your own, or install etcd on the host and use the path source.',
  };
}

export const releaseSource: Source<ReleaseSpec> = pushedSource<ReleaseSpec>({
  folder: (_, version) => `etcd-v${version}`,
  origin: ({ mirror }) => (mirror === undefined ? 'the official release' : `the release at ${shown(locate(mirror))}`),
  variant: buildFor,
  bundle({ mirror = OFFICIAL_RELEASES }, { version, variant }) {
    const release = below(locate(mirror), `v${version}`);
    const name = `etcd-v${version}-${variant}.${variant.startsWith('darwin') ? 'zip' : 'tar.gz'}`;
    return { archive: below(release, name), checksum: below(release, 'SHA256SUMS') };
  },
});
