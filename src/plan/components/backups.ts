import type { Layout } from '../../catalog/layout.js';
import { backupJobName, backupPrefix, TIME_PATTERN, unshippedMark } from '../../model/backups.js';
import { emptyComponent, type HostComponent } from '../../model/component.js';
import { backupId } from '../../model/component-queries.js';
import type { Facts } from '../../model/facts.js';
import { type DeclaredNode, isDeclared, machineOf, votingNodes } from '../../model/queries.js';
import { slotOf } from '../../model/record.js';
import type { Settings } from '../../model/settings.js';
import { findTool, localEtcdctl, saveSnapshot } from '../../render/etcdctl.js';
import { schedulerOf } from '../../runtimes/schedule.js';
import type { BackupSpec, Spec } from '../../spec/types.js';
import { lines, type Script, sh } from '../../util/shell.js';
import { type Change, changeOf } from '../goal.js';
import { ensureComponent } from './components.js';

type Subject = Pick<DeclaredNode, 'name' | 'dataDir' | 'declared'>;

/** A member's backup follows the settings that it runs with, so that it works at every stage of a change. */
export function scheduleBackups(spec: Spec, facts: Facts): Change[] {
  const steps = votingNodes(facts)
    .filter(isDeclared)
    .flatMap((node) => {
      const { settings, declared } = node;
      const { backup } = declared.member;
      return backup && settings && node.healthy
        ? ensureComponent(
            machineOf(facts, node),
            backupComponent(spec, machineOf(facts, node).layout, node, settings, backup),
          )
        : [];
    });
  return changeOf(steps);
}

export function backupComponent(
  spec: Spec,
  layout: Layout,
  node: Subject,
  settings: Settings,
  backup: BackupSpec,
): HostComponent {
  const script = `${layout.config}/backup-${slotOf(node.dataDir)}.sh`;
  const name = backupJobName(spec.name, node.name);
  const schedule = { init: node.declared.init ?? 'systemd', name, script, everySeconds: backup.everySeconds };
  const content = `${scriptOf(spec, node, settings, backup).text}\n`;
  return {
    ...emptyComponent(backupId(node), `the backups of ${node.name}`),
    files: [{ path: script, content, mode: '700' }, ...schedulerOf(schedule).files(schedule)],
    schedule,
  };
}

function scriptOf(
  spec: Spec,
  { name, declared }: Subject,
  settings: Settings,
  { dir, keep, after }: BackupSpec,
): Script {
  const prefix = backupPrefix(dir, spec.name, name);
  const etcdctl = localEtcdctl(settings, declared.member.client.tls);
  return lines(
    sh`#!/bin/sh
# Written by Quorate. Edits here are undone.
set -e
export LC_ALL=C PATH="$PATH:/usr/local/bin:/opt/homebrew/bin"`,
    findTool('etcdctl', settings.program, declared.offer),
    sh`# A member that is cut off would give a stale snapshot, and push good ones out.
${etcdctl} --command-timeout=30s get health >/dev/null
draft=${prefix}$$.draft
trap 'exit 1' HUP INT TERM`,
    saveSnapshot(etcdctl, dir, settings),
    sh`file=${prefix}$(date -u +%Y%m%dT%H%M%SZ).db
mv "$draft" "$file"
set -- ${prefix}${TIME_PATTERN}.db
while [ $# -gt ${keep} ]; do [ "$1" = "$file" ] || rm -f "$1"; shift; done`,
    after.length > 0 &&
      sh`: >${unshippedMark(prefix)}
${after.map(withFile)}`,
    sh`rm -f ${unshippedMark(prefix)}`,
  );
}

function withFile(word: string): Script {
  const [first = '', ...rest] = word.split('{file}');
  return rest.reduce(
    (built, part) => (part ? sh`${built}"$file"${part}` : sh`${built}"$file"`),
    first || rest.length === 0 ? sh`${first}` : sh``,
  );
}
