import type { Facts } from '../../model/facts.js';
import type { Keys, KubeFacts } from '../../model/kubernetes/facts.js';
import { controlVersions, runningControls } from '../../model/kubernetes/queries.js';
import type { Footprint } from '../../model/kubernetes/record.js';
import { defaultIssuer, issuersOf } from '../../model/kubernetes/settings.js';
import { absentMembers, hasQuorum } from '../../model/queries.js';
import { NEW_CA } from '../../model/settings.js';
import type { Spec } from '../../spec/types.js';
import { onMachine } from '../../steps/place.js';
import type { Step } from '../../steps/step.js';
import { same, union } from '../../util/data.js';
import { type Change, changeOf } from '../goal.js';
import { declaredMachines } from '../tls/authority.js';

/** Puts these keys on the host of each of the file's members, and takes all keys off every other. */
export function storeKeys(facts: Facts, keys: Keys | undefined, adopts = false): Step[] {
  const keepers = declaredMachines(facts);
  return facts.machines.flatMap((machine): Step[] => {
    const wanted = keepers.includes(machine) ? keys : undefined;
    if (same(facts.kubernetes?.copies[machine.id], wanted)) return [];
    return [
      { ...onMachine(machine), action: 'store-kubernetes-ca', keys: wanted, adopts: adopts && wanted !== undefined },
    ];
  });
}

/** What the control planes run with, or else what the last ones did. */
export function footprintOf(kube: KubeFacts): Footprint | undefined {
  const running = runningControls(kube).map((control) => control.cluster);
  const [cluster] = running;
  if (!cluster) return kube.keys?.footprint;
  const { pods, services, dns } = cluster;
  const all = union(...running.map(issuersOf), kube.keys?.footprint?.issuers ?? []);
  const issuers = same(all, [defaultIssuer(dns.domain)]) ? undefined : all;
  return { pods, services, domain: dns.domain, issuers, version: controlVersions(kube).at(-1) };
}

/** Creates Kubernetes' CA, and keeps it wherever its data is. */
export function spreadKeys(spec: Spec, facts: Facts): Change[] {
  const kube = facts.kubernetes;
  if (!kube || !hasQuorum(facts)) return [];
  if (kube.keys) {
    // A leaver keeps its copy until another host has one.
    const steps = storeKeys(facts, { id: kube.keys.id, footprint: footprintOf(kube) });
    const keeping = steps.filter((step) => 'keys' in step && step.keys !== undefined);
    return changeOf(keeping.length > 0 || declaredMachines(facts).length === 0 ? keeping : steps);
  }
  if (!spec.kubernetes) return [];
  const doubt = absentMembers(facts).length + kube.absent.length > 0;
  return changeOf(
    storeKeys(facts, { id: NEW_CA }, kube.occupied),
    doubt ? "a host that cannot be reached may have Kubernetes' CA" : undefined,
  );
}

/** For a restore: the given keys, or else the hosts'. New ones are made only where there are none. */
export function restoreKeys(facts: Facts, given: Keys | undefined): Change[] {
  const held = facts.kubernetes?.keys;
  const keys = given && given.id !== NEW_CA ? given : (held ?? given);
  if (!keys) return [];
  return changeOf(
    storeKeys(facts, { id: keys.id, footprint: keys.footprint && { ...keys.footprint, version: undefined } }),
  );
}
