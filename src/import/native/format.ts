import type { Format } from '../format.js';
import { groupByProcess, type Identity, identityIn } from '../identity.js';
import type { InputFile } from '../input.js';
import type { Remark } from '../model.js';
import { hasStandIn, Outside } from '../outside.js';
import { isConfig } from './config.js';
import { isAssignments, isScript } from './environment.js';
import { readHost } from './host.js';
import { isManifest } from './pod.js';
import { isUnit } from './unit.js';

/** Environment files, configuration files, units with their drop-ins, wrapper scripts and static pods. */
export const etcdFiles: Format = {
  recognises: (file) =>
    isUnit(file) ||
    isManifest(file) ||
    isConfig(file) ||
    isScript(file) ||
    (isAssignments(file) && file.text.includes('ETCD_')),
  accompanies: isAssignments,
  read(files, outside) {
    const remarks: Remark[] = [];
    const hosts = groupByProcess(files, identityOf);
    return { instances: hosts.map((own) => readHost(own, outside, remarks)), remarks };
  },
};

/** What a file says by itself. A name that it takes from another file is that file's to tell. */
function identityOf(file: InputFile): Identity {
  const { flags, role } = readHost([file], new Outside(), []);
  const stated = (flag: string): string | undefined => {
    const value = flags.get(flag)?.value;
    return value === undefined || hasStandIn(value) ? undefined : value;
  };
  return identityIn(file.name, stated, { role });
}
