import { atLeast } from '../../catalog/version.js';
import type { MemberInstance } from '../../model/facts.js';
import type { Foreign, Predecessor, Supervisor } from '../../model/predecessor.js';
import { listenUrls, type Settings, SIDES } from '../../model/settings.js';
import { ASIDE, agentWarning, asideOf, nameOfSupervisor } from '../../model/supervisors.js';
import { listed } from '../../util/data.js';

/** A takeover is an ordinary restart that first switches the old service off. These are its further rules. */

export type ForeignNode = MemberInstance & { foreign: Foreign };

/** Completes "take over etcd01". */
export function whence({ supervisors }: Predecessor): string {
  return supervisors.length > 0 ? ` from ${listed(supervisors.map(nameOfSupervisor))}` : '';
}

/** What the operator should know before a member is taken over with these settings. */
export function takeoverNotes(
  { name, host, foreign, process, settings: before }: ForeignNode,
  after: Settings,
): string[] {
  const closed = SIDES.flatMap((side) =>
    before ? listenUrls(before[side]).filter((url) => !isServed(url, listenUrls(after[side]))) : [],
  );
  const servedV2 = before?.options['enable-v2'] === 'true' && after.options['enable-v2'] !== 'true';
  const supervised = foreign.supervisors.some(({ type }) => type !== 'shell');
  return [
    ...foreign.agents.map((agent) => agentWarning(agent, host)),
    ...foreign.supervisors.flatMap((supervisor) => fateOf(supervisor, after) ?? []),
    !supervised && `Quorate cannot tell what started ${name} on ${host}. See that nothing starts it again at boot.`,
    process &&
      !foreign.settings &&
      `${name} runs with force-new-cluster, so it is not put back if its takeover fails: it would drop the other members.`,
    closed.length > 0 && `${name} will stop listening on ${listed(closed)}. \`extraUrls\` keeps a URL open.`,
    servedV2 && atLeast(after.version, '3.4') && `${name} serves the v2 API now. Set the option enable-v2 to keep it.`,
  ].filter((note) => typeof note === 'string');
}

function isServed(url: string, urls: string[]): boolean {
  return urls.includes(url) || urls.includes(url.replace(/\/\/.*:/, '//0.0.0.0:'));
}

function fateOf(supervisor: Supervisor, { service }: Settings): string | undefined {
  if (supervisor.type === 'static-pod') {
    const kept = `The old manifest is kept as ${asideOf(supervisor)}.`;
    return supervisor.kubeadm
      ? `${kept} \`kubeadm upgrade\` writes a new one, unless told that etcd is external.`
      : kept;
  }
  if (supervisor.type === 'shell') return undefined;
  const renamed = supervisor.name === service ? ` What is in the way of the new service gets the suffix ${ASIDE}.` : '';
  return `The old ${supervisor.type} is disabled, not deleted.${renamed}`;
}
