import type { MemberInstance } from '../../model/facts.js';
import { refusal } from '../../util/errors.js';

/** With the first, a member that starts expels all others. The second makes it ignore every flag. */
const RUINOUS = ['ETCD_FORCE_NEW_CLUSTER', 'ETCD_CONFIG_FILE'];

export function checkHostVariables(nodes: MemberInstance[]): void {
  for (const { name, host, hostVariables = [] } of nodes.filter(({ foreign }) => !foreign)) {
    const ruinous = hostVariables.find(
      (variable) => variable.prevails && variable.file && RUINOUS.includes(variable.name),
    );
    if (!ruinous) continue;
    const message = `${ruinous.file} on ${host} sets ${ruinous.name}, with which ${name} would not start as a member of this cluster`;
    throw refusal('host-unfit', message, 'Remove that there, and run `systemctl daemon-reload`.');
  }
}
