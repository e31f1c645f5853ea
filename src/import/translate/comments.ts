import { type DataMap, isDataMap } from '../model.js';
import { abridged } from '../remarks.js';
import type { Comment } from './print.js';
import type { Member } from './roster.js';

export function headerOf(from: string[], external: boolean): string[] {
  return [
    `From ${abridged(from)}.`,
    external
      ? 'Something else runs this etcd: Quorate watches it, backs it up and defragments it.'
      : 'Read `quorate plan`, then take the cluster over with `quorate apply --allow adopt`.',
  ];
}

export function commentsOf({ etcd }: DataMap, members: Member[]): Comment[] {
  const { source, tls, options } = isDataMap(etcd) ? etcd : ({} as DataMap);
  const comments: (Comment | false)[] = [
    [['name'], 'hosts record the cluster under this name: choose it before the first apply'],
    [['etcd', 'existing'], 'never create this cluster'],
    source === 'path' && [['etcd', 'source'], 'the binaries that the hosts have'],
    tls === 'none' && [['etcd', 'tls'], 'after the takeover, `managed` moves to mutual TLS'],
    isDataMap(options) &&
      options['auto-compaction-retention'] === 0 && [
        ['etcd', 'options', 'auto-compaction-retention'],
        'etcd keeps all history, as now; without this line it keeps an hour',
      ],
    ...members.map(
      ({ name, modelledOn }): Comment | false =>
        modelledOn !== undefined && [['etcd', 'members', name], 'known from the initial cluster only'],
    ),
  ];
  return comments.filter((comment) => comment !== false);
}
