import { identityOf } from '../../model/cluster.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import { absentMembers, declaredNodes, entriesOf, nodeOf, resembles } from '../../model/queries.js';
import { hasUnmountedData } from '../../model/supervisors.js';
import { isExternal, type Spec } from '../../spec/types.js';
import type { ForeignNode } from '../../steps/cluster/takeover.js';
import { groupBy, listed, union } from '../../util/data.js';
import { refusal } from '../../util/errors.js';

export function foreignNodes({ nodes }: Facts): ForeignNode[] {
  return nodes.filter((node): node is ForeignNode => node.foreign !== undefined);
}

/** Whether the file leaves the members to something else for good. */
export function isExternalCluster(facts: Facts): boolean {
  return declaredNodes(facts).some(({ declared }) => isExternal(declared));
}

/** For the commands that stop, start or rebuild members. */
export function checkAllOurs(facts: Facts): void {
  const names = foreignNodes(facts).map(({ name }) => name);
  if (isExternalCluster(facts)) {
    const hint = 'Use whatever runs it, or name another `runtime` and take it over with `quorate apply --allow adopt`.';
    throw refusal('external', 'this etcd is external, so Quorate changes none of its services', hint);
  }
  if (names.length > 0) {
    const hint = 'Run `quorate apply --allow adopt` first.';
    throw refusal('not-adopted', `Quorate does not run ${listed(names)} yet`, hint);
  }
}

/** The file must describe the cluster that runs, or its members would be taken for dead and replaced. */
export function checkDescribed(facts: Facts): void {
  for (const { declared, name, host, dataDir } of declaredNodes(facts)) {
    if (declared.elsewhere === undefined) continue;
    if (declared.elsewhere === dataDir) {
      const hint = 'If it runs in a container without a mount, that directory is stale: move it away, and apply again.';
      throw refusal('foreign-data', `${dataDir} on ${host} is not the data that the running ${name} uses`, hint);
    }
    throw refusal(
      'foreign-data',
      `the etcd that runs as ${name} on ${host} has its data in ${declared.elsewhere}, not in ${dataDir}`,
      `Set its dataDir to that. \`quorate adopt ${host}\` prints the file for what runs.`,
    );
  }
  const twins = [...groupBy(foreignNodes(facts), (node) => identityOf(node)?.memberId ?? node.id).values()];
  const clones = twins.find(({ length }) => length > 1);
  if (!clones) return;
  throw refusal(
    'foreign-data',
    `${listed(clones.map(({ name }) => name))} have the same member ID, so they are not one cluster`,
    'Each was probably started on its own, as a package does. Keep one in the file, and add the others empty later.',
  );
}

export function checkAdoption(_: Spec, facts: Facts): void {
  const nodes = foreignNodes(facts);
  const running = nodes.filter(({ process }) => process);
  if (running.length === 0) return;
  if (!facts.cluster?.live) {
    throw refusal(
      'no-answer',
      `the running cluster does not give its members: ${listed(union(running.map(({ name, complaint }) => `${name}: ${complaint}`)))}`,
      'Bring it to health. If it turns Quorate away, name a client certificate under `tls.admin`.',
    );
  }
  const expected = [
    ...declaredNodes(facts).map(({ declared }) => declared.member),
    ...absentMembers(facts).map(({ declared }) => declared),
  ];
  const stray = entriesOf(facts).find(
    (entry) => !nodeOf(facts, entry) && !expected.some((member) => resembles(entry, member)),
  );
  if (stray) {
    throw refusal(
      'not-described',
      `the cluster has a member that the file lacks: ${stray.name} at ${stray.peerUrls.join()}`,
      `Add it to the file. If it is gone for good, run \`etcdctl member remove ${stray.id}\` first.`,
    );
  }
  for (const node of running) checkSameVersion(node, running.length < nodes.length);
}

function checkSameVersion({ name, foreign, status, declared }: ForeignNode, anyDown: boolean): void {
  const offer = declared?.offer;
  if (!offer || !status || status.version === offer.version) return;
  // An upgrade needs the data on the host for its snapshot, the old binary to go back to, and every member.
  if (anyDown || (offer.overwritten && !offer.installed) || foreign.supervisors.some(hasUnmountedData)) {
    throw refusal(
      'upgrade-path',
      `${name} runs etcd ${status.version}, and cannot change to ${offer.version} while it is taken over`,
      `Apply with etcd.version ${status.version} first.`,
    );
  }
}

export function whyNotTakeOver({ foreign, dataDir }: MemberInstance): string | undefined {
  return (
    foreign?.obstacle &&
    `${foreign.obstacle}, so stop and disable it yourself, with its data safe in ${dataDir}, and apply again`
  );
}
