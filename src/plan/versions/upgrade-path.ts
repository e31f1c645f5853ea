import { flawOf } from '../../catalog/flaws.js';
import { optionsOf } from '../../catalog/options/in-force.js';
import { atLeast, compareVersions, minorOf, seriesOf } from '../../catalog/version.js';
import type { Facts } from '../../model/facts.js';
import { declaredNodes, runningVersion, votingNodes } from '../../model/queries.js';
import type { Spec } from '../../spec/types.js';
import { listed, union } from '../../util/data.js';
import { refusal } from '../../util/errors.js';
import { staysOn } from '../store/auth.js';
import { runningVersions, wantedVersion } from './upgrade.js';

/** The oldest patch of each minor from which etcd's upgrade guide allows the step to the next. */
const SPRINGBOARDS: Record<string, string> = { '3.5': '3.5.32', '3.6': '3.6.11' };

/** 3.4 opens the data of 3.5 only from this patch, and only with this flag. Later minors have a downgrade call. */
const BACK_TO_34 = { version: '3.4.32', flag: 'next-cluster-version-compatible' };

export function checkVersions(spec: Spec, facts: Facts): void {
  const nodes = declaredNodes(facts);
  if (union(nodes.map(({ declared }) => seriesOf(declared.offer.version))).length > 1) {
    const offers = listed(nodes.map(({ name, declared }) => `${declared.offer.version} on ${name}`));
    throw refusal(
      'version-mix',
      `the source gives different minor versions: ${offers}`,
      'Set etcd.version, or give every host the same build.',
    );
  }
  const [wanted, running] = [wantedVersion(facts), runningVersions(facts)];
  const [oldest] = running;
  if (!wanted || !oldest) return;
  // A member that is out of reach may be older than any that was seen.
  const from =
    facts.absent.length > 0 ? ([facts.cluster?.version ?? oldest, oldest].sort(compareVersions)[0] ?? oldest) : oldest;
  if (minorOf(wanted) > minorOf(oldest)) checkUpgrade(facts, oldest, wanted);
  if (minorOf(wanted) < minorOf(from) || minorOf(wanted) + 1 < minorOf(running.at(-1) ?? oldest)) {
    checkDowngrade(spec, facts, running.at(-1) ?? oldest, wanted);
  }
  if (crosses34And35(facts) && staysOn(spec, facts)) {
    throw refusal(
      'upgrade-path',
      'etcd does not support a roll between 3.4 and 3.5 while auth is on: they log changes to auth in different forms',
      `Apply ${wanted} with \`auth: { enabled: false }\`, which turns auth off first and keeps its users and roles. Then apply with \`enabled: true\`.`,
    );
  }
}

function crosses(facts: Facts, from: string, to: string): boolean {
  return (
    runningVersions(facts).some((version) => seriesOf(version) === from) &&
    declaredNodes(facts).some(({ declared }) => seriesOf(declared.offer.version) === to)
  );
}

function crosses34And35(facts: Facts): boolean {
  return crosses(facts, '3.4', '3.5') || crosses(facts, '3.5', '3.4');
}

function checkUpgrade(facts: Facts, from: string, wanted: string): void {
  const stops = seriesBetween(from, wanted)
    .map((series) => SPRINGBOARDS[series] ?? series)
    .filter((stop) => !atLeast(from, stop));
  if (stops.length > 0) {
    const skips = minorOf(wanted) > minorOf(from) + 1;
    const why = skips
      ? 'etcd is upgraded one minor version at a time'
      : `that takes ${stops[0]} or later on every member`;
    throw refusal('upgrade-path', `cannot go from ${from} to ${wanted}: ${why}`, pathHint(from, stops, wanted));
  }
  const v2 = votingNodes(facts).find(({ settings }) => settings?.options['enable-v2'] === 'true');
  if (seriesOf(wanted) === '3.6' && v2) {
    throw refusal(
      'upgrade-path',
      `${v2.name} serves the v2 API, and etcd 3.6 does not start on v2 data`,
      'Move the v2 keys, apply without enable-v2, run `etcdutl check v2store` on each member, and then upgrade.',
    );
  }
}

function checkDowngrade(spec: Spec, facts: Facts, from: string, wanted: string): void {
  const cannot = (why: string, hint: string): Error =>
    refusal('downgrade', `cannot go from ${from} back to ${wanted}: ${why}`, hint);
  if (!atLeast(wanted, '3.4')) {
    throw cannot(
      'etcd has no downgrade to that version',
      `Set etcd.version to ${from}, or restore a snapshot from before the upgrade.`,
    );
  }
  const stops = seriesBetween(wanted, from).slice(1).reverse();
  if (stops.length > 0) throw cannot('etcd is downgraded one minor version at a time', pathHint(from, stops, wanted));
  if (seriesOf(wanted) === '3.4' && staysOn(spec, facts))
    throw cannot(
      'auth is on, and 3.4 cannot read the users of 3.5',
      'Set `auth.enabled: false`, and delete the users.',
    );
  const flagged = declaredNodes(facts).every(({ declared }) => optionsOf(declared.member)[BACK_TO_34.flag] === 'true');
  if (seriesOf(wanted) === '3.4' && !(atLeast(wanted, BACK_TO_34.version) && flagged)) {
    throw cannot(
      `only ${BACK_TO_34.version} and later can open the data of 3.5`,
      `Set etcd.version to ${BACK_TO_34.version} or later and the option ${BACK_TO_34.flag} to true, with auth off; or stay on ${from}.`,
    );
  }
}

/** From the minor of `low` up to, but without, that of `high`. */
function seriesBetween(low: string, high: string): string[] {
  return Array.from({ length: minorOf(high) - minorOf(low) }, (_, i) => `3.${minorOf(low) + i}`);
}

function pathHint(from: string, stops: string[], to: string): string {
  const named = stops.map((stop) => (seriesOf(stop) === stop ? `${stop}.x` : `${stop} or later`));
  return `Apply these in turn: ${[from, ...named, to].join(' → ')}.`;
}

export function versionWarnings(spec: Spec, facts: Facts): string[] {
  const wanted = union(declaredNodes(facts).map(({ declared }) => declared.offer.version));
  const keepsV2 = declaredNodes(facts).some(({ declared }) => 'enable-v2' in declared.member.options);
  return [
    ...wanted.map((version) => flawWarning(facts, version)),
    crosses(facts, '3.3', '3.4') &&
      !keepsV2 &&
      'etcd 3.4 turns the v2 API off. Set the option enable-v2 if clients use it.',
    crosses34And35(facts) &&
      staysOn(spec, facts) === undefined &&
      'etcd does not support a roll between 3.4 and 3.5 while auth is on. If it turns out to be, the run stops before the roll.',
    crosses(facts, '3.5', '3.6') &&
      'etcd 3.6 does not start on v2 data. If the v2 API was ever on, run `etcdutl check v2store` on each member first.',
  ].filter((warning) => typeof warning === 'string');
}

/** A fault that Quorate guards against is named when its release arrives, and from then on by `doctor`. */
function flawWarning(facts: Facts, version: string): string | undefined {
  const flaw = flawOf(version);
  const known = facts.nodes.some((node) => runningVersion(node) === version);
  return flaw?.guarded && known ? undefined : flaw?.warning;
}
