import type { Format } from '../format.js';
import type { Remark } from '../model.js';
import { isConfig } from './config.js';
import { isAssignments, isScript } from './environment.js';
import { readHost } from './host.js';
import { filesByHost } from './hosts.js';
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
    return { instances: filesByHost(files).map((own) => readHost(own, outside, remarks)), remarks };
  },
};
