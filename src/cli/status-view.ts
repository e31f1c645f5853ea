import type { MemberState, NodeState, Status } from '../report/types.js';
import { formatBytes, formatSpan } from '../report/units.js';
import { expiryCell } from './expiry.js';
import { type Cell, type Paint, printable, table } from './output.js';

const HEAD = ['MEMBER', 'ROLE', 'VERSION', 'HEALTH', 'DB SIZE', 'RAFT LAG', 'CERT EXPIRY'];
const NODE_HEAD = ['NODE', 'ROLE', 'VERSION', 'HEALTH', 'CERT EXPIRY'];

export function formatStatus({ name, healthy, clusterId, members, proxies, kubernetes }: Status, paint: Paint): string {
  const backedUp = members.some(({ backups }) => backups !== null);
  const rows = members.map((member): Cell[] => [
    member.name,
    roleOf(member),
    member.version ?? '-',
    member.alarms.length > 0
      ? ['red', member.alarms.join()]
      : [member.healthy ? 'green' : member.state === 'stopped' ? 'yellow' : 'red', member.state],
    member.dbSize === null ? '-' : formatBytes(member.dbSize),
    String(member.raftLag ?? '-'),
    // The date gives way to the backup, to stay within 80 columns.
    expiryCell(member.certificateExpiry, { dated: !backedUp }),
    ...(backedUp ? [backupCell(member)] : []),
  ]);
  const remarks = members.flatMap((member) => [
    ...(member.problem ? [printable(`${member.name}: ${member.problem}`)] : []),
    ...(member.declared ? [] : [printable(`${member.name}: it is not in the file`)]),
  ]);
  const proxyLines = proxies.map(({ name: own, mode, running }) => {
    const state = running ? 'running' : paint('red', running === null ? 'unreachable' : 'down');
    return `${printable(own)}: the ${mode} proxy is ${state}`;
  });
  const verdict = healthy ? paint('green', 'healthy') : paint('red', 'not healthy');
  const summary = clusterId ? `${name} (${clusterId}) is ${verdict}.` : `No cluster ${name} was found.`;
  const nodes = kubernetes?.nodes ?? [];
  const nodeRemarks = nodes.flatMap(({ name: own, problem, declared }) =>
    [problem, !declared && 'it is not in the file'].flatMap((remark) =>
      remark ? [printable(`${own}: ${remark}`)] : [],
    ),
  );
  const tables = [
    table(backedUp ? [...HEAD, 'BACKUP'] : HEAD, rows, paint),
    ...(kubernetes ? [table(NODE_HEAD, nodes.map(nodeRow), paint)] : []),
  ];
  return [tables.join('\n\n'), '', ...remarks, ...proxyLines, ...nodeRemarks, summary].join('\n');
}

function nodeRow({ name, role, version, ready, state, cordoned, certificateExpiry }: NodeState): Cell[] {
  const health: Cell = ready && cordoned ? ['yellow', 'cordoned'] : [ready ? 'green' : 'red', state];
  return [name, role, version ?? '-', health, expiryCell(certificateExpiry)];
}

function roleOf({ leader, learner, healthy }: MemberState): string {
  if (learner) return 'learner';
  return leader ? 'leader' : healthy ? 'follower' : '-';
}

function backupCell({ backups, lastBackup }: MemberState): Cell {
  if (lastBackup === null) return backups ? ['yellow', 'none'] : '-';
  const age = formatSpan(Date.now() - Date.parse(lastBackup));
  return backups === 'overdue' ? ['red', age] : age;
}
