import type { Spec } from '../../spec/types.js';
import { shortHash } from '../../util/hash.js';
import { queriesFor } from './queries.js';

interface Panel {
  title: string;
  unit: string;
  /** Queries by legend. */
  series: Record<string, string>;
}

const DATASOURCE = { type: 'prometheus', uid: '$datasource' };
const GRID_WIDTH = 24;
const TILE = { w: 6, h: 4 };
const GRAPH = { w: 8, h: 8 };

/** A Grafana dashboard: a row of figures, then graphs. */
export function dashboardOf(spec: Spec): object {
  const panels = [
    ...tilesOf(spec).map((panel, i) => ({ ...drawn(panel, 'stat'), gridPos: placed(i, TILE, 0) })),
    ...graphsOf(spec).map((panel, i) => ({ ...drawn(panel, 'timeseries'), gridPos: placed(i, GRAPH, TILE.h) })),
  ];
  return {
    uid: `etcd-${shortHash(spec.name, 12)}`,
    title: `etcd ${spec.name}`,
    tags: ['etcd'],
    schemaVersion: 36,
    refresh: '30s',
    time: { from: 'now-3h', to: 'now' },
    templating: { list: [{ name: 'datasource', label: 'Data source', type: 'datasource', query: 'prometheus' }] },
    panels: panels.map((panel, i) => ({ id: i + 1, ...panel })),
  };
}

function placed(i: number, size: typeof TILE, top: number): object {
  return { ...size, x: (i * size.w) % GRID_WIDTH, y: top + Math.floor((i * size.w) / GRID_WIDTH) * size.h };
}

function drawn({ title, unit, series }: Panel, type: 'stat' | 'timeseries'): object {
  return {
    type,
    title,
    datasource: DATASOURCE,
    fieldConfig: { defaults: { unit, min: 0 }, overrides: [] },
    ...(type === 'stat' && { options: { colorMode: 'none', reduceOptions: { calcs: ['last'] } } }),
    targets: Object.entries(series).map(([legendFormat, expr], i) => ({
      refId: String.fromCharCode(65 + i),
      expr,
      legendFormat,
      instant: type === 'stat',
    })),
  };
}

function tilesOf(spec: Spec): Panel[] {
  const { of, quotaShare } = queriesFor(spec);
  const tile = (title: string, unit: string, expr: string): Panel => ({ title, unit, series: { [title]: expr } });
  return [
    tile('Has a quorum', 'bool_yes_no', `max(${of('etcd_server_has_leader')}) or vector(0)`),
    tile('Members', 'none', `count(${of('up')})`),
    tile('Members up', 'percentunit', `avg(${of('up')})`),
    tile('Quota used', 'percentunit', `max(${quotaShare})`),
  ];
}

function graphsOf(spec: Spec): Panel[] {
  const { of, rate, p99, calls, failedCalls } = queriesFor(spec);
  const graph = (title: string, unit: string, queries: string | Record<string, string>): Panel => {
    const entries = Object.entries(typeof queries === 'string' ? { '': queries } : queries);
    return { title, unit, series: Object.fromEntries(entries.map(([what, q]) => [`{{member}} ${what}`.trim(), q])) };
  };
  const byMember = (query: string): string => `sum by (member) (${query})`;
  const traffic = (prefix: string): Record<string, string> => ({
    in: byMember(rate(`${prefix}_received_bytes_total`)),
    out: byMember(rate(`${prefix}_sent_bytes_total`)),
  });
  return [
    graph('Up', 'none', of('up')),
    graph('Leader', 'none', of('etcd_server_is_leader')),
    graph('Leader changes in an hour', 'none', `increase(${of('etcd_server_leader_changes_seen_total')}[1h])`),
    graph('Log fsync, p99', 's', p99('etcd_disk_wal_fsync_duration_seconds')),
    graph('Database commit, p99', 's', p99('etcd_disk_backend_commit_duration_seconds')),
    graph('Peer round trip, p99', 's', `max by (member) (${p99('etcd_network_peer_round_trip_time_seconds')})`),
    graph('Calls', 'reqps', { all: byMember(calls), failed: byMember(failedCalls) }),
    graph('Client traffic', 'Bps', traffic('etcd_network_client_grpc')),
    graph('Peer traffic', 'Bps', traffic('etcd_network_peer')),
    graph('Proposals', 'ops', {
      committed: rate('etcd_server_proposals_committed_total'),
      applied: rate('etcd_server_proposals_applied_total'),
      failed: rate('etcd_server_proposals_failed_total'),
    }),
    graph('Proposals pending', 'none', of('etcd_server_proposals_pending')),
    graph('Database', 'bytes', {
      size: of('etcd_mvcc_db_total_size_in_bytes'),
      'in use': of('etcd_mvcc_db_total_size_in_use_in_bytes'),
    }),
    graph('Memory', 'bytes', of('process_resident_memory_bytes')),
    graph('CPU', 'percentunit', rate('process_cpu_seconds_total')),
    graph('Open files', 'none', of('process_open_fds')),
  ];
}
