import type { Layout } from '../../catalog/layout.js';
import type { Host } from '../../host/host.js';
import type { AvailableBinary } from '../../model/binary.js';
import { QuorateError } from '../../util/errors.js';
import { lines, type Script, sh } from '../../util/shell.js';
import { MINUTE } from '../../util/time.js';
import { installStaged } from '../staging.js';
import { parseCatalog, printCatalog, privateOptions, refreshPrivately } from './apt-lists.js';
import { expectPins, namesOf } from './apt-names.js';
import { noteUnpacked, takePrograms } from './unpacked.js';

const TIMEOUT_MS = 15 * MINUTE;

/** Takes the programs out of the packages, with no root and without installing them. */
export async function unpackPackages(layout: Layout, offer: AvailableBinary, host: Host): Promise<void> {
  const options = { purpose: `unpack etcd ${offer.version} from apt`, timeoutMs: TIMEOUT_MS };
  const names = namesOf(offer);

  await installStaged(host, offer, async ({ folder }) => {
    const attempt = async (refresh: Script | undefined, aptOptions: Script): Promise<void> => {
      const catalog = parseCatalog(await host.run(lines(refresh, printCatalog(names, aptOptions)), options));
      await host.run(download(folder, expectPins(catalog, names, offer, host), aptOptions), options);
    };
    try {
      await attempt(undefined, sh``);
    } catch (error) {
      if (!(error instanceof QuorateError)) throw error;
      // The host's lists are empty or stale, and only root could update them.
      await attempt(refreshPrivately(`${folder}/.apt`, 300), privateOptions(`${folder}/.apt`));
    }
    await host.run(extract(folder, offer), options);
  });
  await host.run(noteUnpacked(layout, offer), options);
}

function download(folder: string, pins: string[], aptOptions: Script): Script {
  return sh`
    mkdir -p ${folder}/.apt
    cd ${folder}/.apt
    said=$(apt-get ${aptOptions} -qq download ${pins} </dev/null 2>&1) ||
      { printf '%s\n' "$said" | sed '/unsandboxed/d; s|//[^/ ]*@|//|g' >&2; exit 1; }`;
}

function extract(folder: string, offer: AvailableBinary): Script {
  return sh`
    for package in ${folder}/.apt/*.deb; do dpkg-deb -x "$package" ${folder}/.apt/tree; done
    ${takePrograms(sh`${folder}/.apt/tree/usr/bin`, folder, offer)}
    rm -rf ${folder}/.apt`;
}
