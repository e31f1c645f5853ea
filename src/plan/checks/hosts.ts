import { checkOptions } from '../../catalog/options/check.js';
import { atLeast } from '../../catalog/version.js';
import type { Declared, Facts } from '../../model/facts.js';
import type { Listener } from '../../model/host.js';
import { clash, listenersOf } from '../../model/listeners.js';
import { type DeclaredNode, declaredNodes, entryOf, machineOf, whyNotAllPresent } from '../../model/queries.js';
import { proxyListen } from '../../render/proxy.js';
import { whyNotThisProxy } from '../../spec/proxy-needs.js';
import { isClientOrProxy, type RuntimeSpec, type Spec } from '../../spec/types.js';
import { hostPort, isLoopback, isWildcard } from '../../util/address.js';
import { listed } from '../../util/data.js';
import { invalid, QuorateError, refusal } from '../../util/errors.js';
import { checkCipherSuites } from '../tls/ciphers.js';
import { checkIssued } from '../tls/issued.js';
import { checkSupplied } from '../tls/supplied.js';

/** Whatever would keep a member from running as the file says is found before anything changes. */
export function checkHosts(spec: Spec, facts: Facts): void {
  // A fault of a client or proxy must not keep a member from being repaired.
  const clientsAndProxies = whyNotAllPresent(facts)
    ? []
    : facts.clientsAndProxies.filter((clientOrProxy) => !isOldProxy(spec, facts, clientOrProxy));
  checkCanRun(spec, facts, [...declaredNodes(facts), ...clientsAndProxies]);
}

export function checkCanRun(spec: Spec, facts: Facts, nodes: DeclaredNode[]): void {
  for (const check of [checkMachine, checkPrefix, checkService, checkPorts, checkOptionsForVersion]) {
    for (const node of nodes) check(facts, node, spec);
  }
  checkSupplied(facts, nodes);
  const members = nodes.filter((node) => !isClientOrProxy(node.declared.member));
  checkIssued(facts, members);
  checkCipherSuites(facts, members);
}

/** A proxy that came with an existing cluster is not taken over, and must not keep the members from being so. */
export function isOldProxy(spec: Spec, facts: Facts, clientOrProxy: DeclaredNode): boolean {
  return spec.etcd.existing && isOldProxysFault(spec, faultOf(spec, facts, clientOrProxy));
}

export function isOldProxysFault({ etcd }: Spec, fault: QuorateError | undefined): boolean {
  return etcd.existing && (fault?.code === 'foreign-service' || fault?.code === 'port-taken');
}

export function faultOf(spec: Spec, facts: Facts, clientOrProxy: DeclaredNode): QuorateError | undefined {
  try {
    checkCanRun(spec, facts, [clientOrProxy]);
    return undefined;
  } catch (error) {
    if (error instanceof QuorateError) return error;
    throw error;
  }
}

function checkMachine(facts: Facts, node: DeclaredNode): void {
  const { host, isRoot, addresses } = machineOf(facts, node);
  const { obstacle } = node.declared;
  if (host.privileged && !isRoot) {
    throw refusal(
      'not-root',
      `Quorate is not root on ${node.host}`,
      'Log in as root, allow sudo, or use `runtime: process`.',
    );
  }
  if (obstacle)
    throw refusal('host-unfit', `${node.name} cannot run on ${node.host}: ${obstacle.problem}`, obstacle.hint);
  const unbindable = wantedListeners(node.declared)
    .map(({ address }) => address)
    .find((address) => addresses && !isWildcard(address) && !isLoopback(address) && !addresses.includes(address));
  if (unbindable) {
    throw refusal(
      'address',
      `${node.name} cannot listen on ${unbindable}: ${node.host} has only ${listed(addresses ?? [])}`,
      'Correct its address, or behind NAT set `listen` to an address of the host.',
    );
  }
}

function checkPrefix(facts: Facts, node: DeclaredNode): void {
  const link = `${node.declared.member.install?.prefix}/current`;
  if (
    !node.declared.prefixTaken ||
    machineOf(facts, node).components.some(({ component }) => component.link?.path === link)
  )
    return;
  throw refusal(
    'foreign-prefix',
    `${link} on ${node.host} is not this cluster's`,
    'Give each cluster a prefix of its own.',
  );
}

/** What a member or proxy is to listen on. A client listens on nothing. */
function wantedListeners({ member }: Declared): (Listener & { key: string })[] {
  if (!isClientOrProxy(member)) return listenersOf(member);
  const { mode, client } = member;
  return mode ? proxyListen(mode, client).map((address) => ({ address, port: client.port, key: 'its port' })) : [];
}

function checkService(facts: Facts, node: DeclaredNode): void {
  const { member, foreignService } = node.declared;
  const isIt = (name?: string, runtime?: RuntimeSpec): boolean =>
    name === member.service && runtime?.type === node.declared.runtime.type;
  const recorded = facts.nodes.some(
    ({ machine, defined, process, record }) =>
      machine === node.machine && (defined || process) && isIt(record?.current?.service, record?.current?.runtime),
  );
  const proxied = machineOf(facts, node).components.some(({ component }) =>
    isIt(component.daemon?.service.name, component.daemon?.runtime),
  );
  if (!foreignService || recorded || proxied) return;
  throw refusal(
    'foreign-service',
    `the service ${member.service} on ${node.host} is not this cluster's (${foreignService})`,
    'If `name` was edited, change it back. To take an etcd over, start from `quorate adopt`. Otherwise set etcd.service to another name, or stop, disable and remove that service.',
  );
}

function checkPorts(facts: Facts, node: DeclaredNode): void {
  const machine = machineOf(facts, node);
  const neighbours = facts.nodes.filter((own) => own.machine === node.machine && own.process);
  // A process that was started from edited settings may hold any port, and is about to be restarted.
  if (neighbours.some((own) => !own.process?.matchesSettings)) return;
  const held = [
    ...neighbours.flatMap(({ settings }) => (settings ? listenersOf(settings) : [])),
    ...machine.components.flatMap(({ component, state }) => (state !== 'down' && component.daemon?.listeners) || []),
  ];
  const foreign = machine.listeners.filter((other) => !held.some((own) => clash(own, other)));
  for (const wanted of wantedListeners(node.declared)) {
    const taken = foreign.find((other) => clash(wanted, other));
    if (!taken) continue;
    throw refusal(
      'port-taken',
      `something else listens on ${hostPort(taken.address, taken.port)} on ${node.host}, which ${node.name} needs`,
      `Stop it, or change ${wanted.key}.`,
    );
  }
}

/** The file could only be checked against a version that it states. */
function checkOptionsForVersion(facts: Facts, node: DeclaredNode, spec: Spec): void {
  const { member, offer } = node.declared;
  if (!atLeast(offer.version, entryOf(facts, node) ? '3.2' : '3.3')) {
    throw refusal(
      'version',
      `${node.host} would run etcd ${offer.version}, which is too old`,
      'Use a source that gives 3.3 or later.',
    );
  }
  const mode = isClientOrProxy(member) ? member.mode : undefined;
  const unfit = mode && whyNotThisProxy(mode, spec.etcd.members, offer.version);
  if (unfit) throw invalid('proxy', `${node.name} cannot run: ${unfit.problem}`, unfit.hint);
  const [problem] = offer.version === spec.etcd.version ? [] : checkOptions(member.options, offer.version);
  if (problem)
    throw invalid('option', `${node.name} would run etcd ${offer.version}: ${problem.message}`, problem.hint);
}
