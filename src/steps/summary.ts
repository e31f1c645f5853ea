import { posix } from 'node:path';
import { installedComponent } from '../model/component-queries.js';
import type { Facts, MemberInstance } from '../model/facts.js';
import { machineOf, nodeById, runningVersion } from '../model/queries.js';
import { snapshotsFolder } from '../model/record.js';
import { NEW_CA, SIDES, urlOf } from '../model/settings.js';
import { counted, listed, same } from '../util/data.js';
import type { KubeStep } from './kubernetes/step.js';
import type { Step, StepOf } from './step.js';
import type { StoreStep } from './store-steps.js';
import { whence } from './takeover.js';
import { isDisruptive } from './weight.js';

export function summaryOf(step: Exclude<Step, StoreStep | KubeStep>, facts: Facts): string {
  switch (step.action) {
    case 'prepare': {
      const { declared, dataDir, folder } = nodeById(facts, step.node);
      return `claim ${declared && 'role' in declared.member ? folder : dataDir} for ${step.member}${declared?.userExists ? '' : ` and create the user ${declared?.member.user}`}`;
    }
    case 'install': {
      const offer = nodeById(facts, step.node).declared?.offer;
      return step.part === 'tools'
        ? `install the tools of etcd ${offer?.version}`
        : `install etcd ${offer?.version} from ${offer?.origin}`;
    }
    case 'certificate': {
      const what = `the ${posix.basename(step.path).replace(/(-copy)?\.pem$/, '')} certificate of ${step.member}`;
      if ('copy' in step.origin) return `copy ${step.origin.copy.cert} as ${what}`;
      return `${nodeById(facts, step.node).leaves[step.path] ? 'reissue' : 'issue'} ${what}`;
    }
    case 'start':
    case 'restart': {
      const node = nodeById(facts, step.node);
      if (!node.foreign) return `${step.action} ${step.member}${purposeOf(node, step)}`;
      const running = runningVersion(node) ?? step.settings.version;
      const upgrade = running === step.settings.version ? '' : purposeOf(node, step);
      return `take over ${step.member}${whence(node.foreign)}${upgrade && `, and start it${upgrade}`}`;
    }
    case 'hand-back':
      return `put ${step.member} back as it ran before`;
    case 'rehearse':
      return `check that ${step.member} can start, since etcd 3.3 has no learners`;
    case 'mend':
      return `restore the files and boot setting of ${step.member}`;
    case 'stop':
      return `stop ${step.member}`;
    case 'wait':
      if (step.member) return `wait until ${step.member} is healthy`;
      return step.need < step.nodes.length
        ? 'wait for a quorum'
        : `wait until ${counted(step.need, 'member')} are healthy`;
    case 'commit':
      return `record the working settings of ${step.member}`;
    case 'set-aside':
      if (step.discards) return `discard the writes that only the split-off ${step.member} has, setting its data aside`;
      return `set aside the old data in ${nodeById(facts, step.node).dataDir}`;
    case 'move-data': {
      const [from, { dataDir, holds }] = [nodeById(facts, step.node).dataDir, step.to];
      if (holds === 'no newer data') return `move the data of ${step.member} from ${from} to ${dataDir}`;
      return `switch ${step.member} from ${from} to ${dataDir}, which ${holds === 'current data' ? 'has its current data' : 'is the same folder'}`;
    }
    case 'snapshot':
      return `save and verify a snapshot in ${snapshotsFolder(machineOf(facts, nodeById(facts, step.node)).layout)}`;
    case 'uninstall': {
      const { data, dataDir, defined } = nodeById(facts, step.node);
      const what = [defined && 'service', step.forget && 'certificates', step.forget && 'record'].filter(
        (part) => part !== false,
      );
      return `remove the ${listed(what) || 'service'} of ${step.member}${step.forget && data !== 'none' ? `; its data stays in ${dataDir}` : ''}`;
    }
    case 'delete-data':
      return `delete the data of ${step.member} in ${nodeById(facts, step.node).dataDir}`;
    case 'unpack':
      return `unpack the snapshot ${step.snapshot.sha256.slice(0, 12)} for ${step.member}, and check that etcd ${step.settings.version} starts on it`;
    case 'check-room':
      return `check that there is room for a copy of the data of ${step.member}`;
    case 'swap-data':
      return `put the restored data of ${step.member} in place, setting aside what is there`;
    case 'force-cluster':
      return `copy the data of ${step.member}, then make it the only member`;
    case 'compact':
      return step.extent === 'all'
        ? 'compact: drop the history of all keys'
        : 'compact: drop the oldest history, as far as the NOSPACE alarm needs';
    case 'defragment':
      return `defragment ${step.member}, if there is anything to gain`;
    case 'disarm':
      return 'clear the NOSPACE alarm';
    case 'prove-write':
      return 'check that a write goes through';
    case 'add-member':
      return `add ${step.member} to the cluster as a ${step.learner ? 'learner' : 'voter'}`;
    case 'promote-member':
      return `promote ${step.member} to a voter once it has caught up`;
    case 'update-member':
      return `move the peer URL of ${step.member} to ${step.newPeerUrl}`;
    case 'remove-member':
      return `remove ${step.member} (${step.peerUrl}) from the cluster`;
    case 'downgrade':
      return step.series ? `enable the downgrade to ${step.series}` : 'cancel the downgrade';
    case 'wait-version':
      return `wait until the cluster's version is ${step.series}`;
    case 'store-roster':
      return "record the cluster's hosts";
    case 'store-ca':
      return authoritySummary(facts, step);
    case 'equip': {
      const { component } = installedComponent(machineOf(facts, step), step.component.id) ?? {};
      if (step.restart) return `${isDisruptive(step, facts) ? 'restart' : 'start'} ${step.component.title}`;
      return `${component && component.files.length + component.bundles.length > 0 ? 'update' : 'set up'} ${step.component.title}`;
    }
    case 'remove-sources':
      return `remove what the ${listed(step.sources)} source installed`;
    case 'unequip':
      return `remove ${step.title}`;
    case 'release-host':
      return step.forget ? "remove etcd's binaries, the CA and the roster" : "remove etcd's binaries";
  }
}

function purposeOf(node: MemberInstance, { settings, bootstrap }: StepOf<'start' | 'restart'>): string {
  const before = node.settings;
  if (bootstrap || !before) return ` at ${urlOf(settings.client)}`;
  const running = runningVersion(node);
  if (running !== settings.version) return ` on etcd ${settings.version} (was ${running})`;
  const which = same(settings, node.record?.good) ? 'its former' : 'new';
  if (SIDES.some((side) => !same([before[side].secure, before[side].tls], [settings[side].secure, settings[side].tls])))
    return ` with ${which} TLS settings`;
  if (!same(before, settings)) return ` with ${which} settings`;
  return node.defined && (Object.keys(node.edited).length > 0 || node.process?.faithful === false)
    ? ', undoing changes made by hand'
    : '';
}

function authoritySummary(facts: Facts, { authority, machine }: StepOf<'store-ca'>): string {
  const before = machineOf(facts, { machine }).authority;
  if (!authority) return "delete the host's copy of the CA";
  if (before?.retiring && !authority.retiring) return "delete the old CA's key";
  if (before?.signer === authority.signer) return 'record how far the CA rotation is to go';
  return authority.signer === NEW_CA ? 'store a new CA' : 'store the CA';
}
