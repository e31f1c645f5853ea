import { findOption, hasOption } from '../../catalog/options/check.js';
import { KUBEADM_PKI, readAgents, readSupervision } from '../../foreign/supervision.js';
import { type DataMap, type Findings, flagsAt, type Instance, type Remark } from '../../import/model.js';
import { warning } from '../../import/remarks.js';
import { agentWarning } from '../../model/supervisors.js';
import type { SshSpec } from '../../spec/types.js';
import type { Discovery, Sighting } from './discover.js';
import { placementOf } from './placement.js';

type Member = Discovery['members'][number];

/** A running cluster as `import` would have read it from files, so that one translation serves both. */
export async function findingsOf({ members }: Discovery): Promise<Findings> {
  const started = members.filter(({ entry }) => entry.name);
  // The flag is as old as the member. The cluster's own list is what counts.
  const roster = started.flatMap(({ entry }) => entry.peerUrls.map((url) => `${entry.name}=${url}`)).join();
  const remarks = members.flatMap(remarksOn);
  const instances = started.flatMap((member) =>
    member.sighting ? instanceOf(member, member.sighting, roster, remarks) : [],
  );
  return { instances: await Promise.all(instances), remarks };
}

function remarksOn({ entry, sighting, trouble }: Member): Remark[] {
  const place = { file: sighting?.host.name ?? entry.peerUrls.join() };
  if (!entry.name) {
    const hint = `Remove it with \`etcdctl member remove ${entry.id}\`, or add it to the file`;
    return [warning(place, 'this member was added and never started, and is left out', hint)];
  }
  if (!trouble) return [];
  const hint = sighting ? undefined : 'Name its host too, as SSH knows it';
  return [warning(place, `${entry.name} ${sighting ? 'does not answer' : 'was not seen'}: ${trouble}`, hint)];
}

async function instanceOf(
  { entry, answer }: Member,
  sighting: Sighting,
  roster: string,
  remarks: Remark[],
): Promise<Instance> {
  const { host, reader, process } = sighting;
  const place = { file: host.name };
  const [supervision, agents] = await Promise.all([readSupervision(process, reader), readAgents(reader)]);
  // A copy beside the manifest leaves it open which one runs, but not whose it is.
  const kubeadm =
    supervision.supervisors.some((own) => own.type === 'static-pod' && own.kubeadm) ||
    (supervision.container?.runtime === 'static-pod' && process.args.some((arg) => arg.includes(KUBEADM_PKI)));
  if (!kubeadm) {
    remarks.push(...agents.map((agent) => warning(place, agentWarning(agent))));
    if (supervision.obstacle)
      remarks.push(warning(place, `${entry.name} cannot be taken over while it runs: ${supervision.obstacle}`));
  }
  // etcd ignores the variables and keys that its version does not know.
  const heeded = (flag: string): boolean => !answer || !findOption(flag) || hasOption(flag, answer.version);
  const { 'initial-cluster-token': _, ...given } = sighting.flags;
  const flags = Object.fromEntries(Object.entries(given).filter(([flag]) => heeded(flag)));
  const listedAs = {
    name: entry.name,
    'initial-advertise-peer-urls': entry.peerUrls.join(),
    'initial-cluster': roster,
  };
  const placement = kubeadm ? { runtime: 'external' } : await placementOf(sighting, supervision, entry.name);
  return {
    place,
    host: host.name,
    flags: flagsAt(place, { ...flags, ...listedAs }),
    version: answer && { value: answer.version, place },
    admin: answer?.admin,
    settings: { ...placement, ssh: sshOf(host.ssh) },
  };
}

function sshOf({ sudo, ...login }: SshSpec): DataMap {
  return { ...login, sudo: sudo === true ? undefined : sudo };
}
