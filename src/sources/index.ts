import type { Layout } from '../catalog/layout.js';
import type { HostReader } from '../host/host.js';
import type { SourceSpec } from '../spec/types.js';
import { lines, type Script, sh } from '../util/shell.js';
import { archiveSource } from './archive.js';
import { imageSource } from './image.js';
import { packageSource } from './package.js';
import { pathSource } from './path.js';
import { releaseSource } from './release.js';
import type { Source } from './source.js';

const SOURCES: { [Type in SourceSpec['type']]: Source<Extract<SourceSpec, { type: Type }>> } = {
  release: releaseSource,
  archive: archiveSource,
  package: packageSource,
  path: pathSource,
  image: imageSource,
};

export function sourceOf(spec: SourceSpec): Source {
  return SOURCES[spec.type];
}

type SourceType = SourceSpec['type'];

const TYPES = Object.keys(SOURCES) as SourceType[];

/** The sources that have left something on a host and serve nothing there any more. One question. */
export async function leftovers(layout: Layout, inUse: SourceType[], host: HostReader): Promise<SourceType[]> {
  // The etcd that `path` finds may be the very one that another source put there.
  if (inUse.includes('path')) return [];
  const unused = TYPES.filter((type) => !inUse.includes(type));
  const checks = unused.map((type) => {
    const traces = SOURCES[type].traces?.(layout);
    return traces && sh`for trace in ${traces}; do if [ -e "$trace" ]; then echo ${type}; fi; done`;
  });
  const found = (await host.ask(lines(sh`:`, ...checks))).split('\n');
  return unused.filter((type) => found.includes(type));
}

/** By default every source's clean-up, since the file may have named another source when the host was set up. */
export function uninstallSources(layout: Layout, only: SourceType[] = TYPES): Script {
  return lines(...only.map((type) => SOURCES[type].uninstall(layout)));
}
