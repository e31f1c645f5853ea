import { EtcdClient } from '../../etcd/client.js';
import type { Endpoint } from '../../etcd/dial.js';
import type { HostReader } from '../../host/host.js';
import { type HostPool, keyOf } from '../../host/pool.js';
import { readerOf } from '../../host/reader.js';
import type { KubernetesKeyring } from '../../kubeadm/keys.js';
import { defineKubectl } from '../../kubeadm/tools.js';
import { newestRoster } from '../../model/cluster.js';
import type { Facts, MemberInstance } from '../../model/facts.js';
import type { AbsentNode, Api, Keys, KubeFacts, KubeNode } from '../../model/kubernetes/facts.js';
import type { NodeListing } from '../../model/kubernetes/record.js';
import type { Keyring } from '../../pki/keyring.js';
import type { NodeSpec } from '../../spec/kubernetes/types.js';
import type { HostSpec, Spec } from '../../spec/types.js';
import { uniqueBy } from '../../util/data.js';
import { QuorateError } from '../../util/errors.js';
import { lines } from '../../util/shell.js';
import { reachable } from '../observer.js';
import { STORE_TIMEOUT } from '../store.js';
import { PRINT_NODES, PRINT_SYSTEM, parseApi } from './api.js';
import { type Copy, readCopy, readKeysInUse } from './keys.js';
import { inspectNode } from './node.js';

interface Means {
  spec: Spec;
  hosts: HostPool;
  keyring: Keyring;
  kubernetesKeyring: KubernetesKeyring;
  endpoint(node: MemberInstance, facts: Facts): Promise<Endpoint>;
}

type Failure = Pick<AbsentNode, 'code' | 'message' | 'hint'>;

interface Target {
  name: string;
  host: HostSpec;
  declared?: NodeSpec;
  listing?: NodeListing;
}

/** Turns the nodes' hosts and the API into facts, and changes neither. */
export class KubeObserver {
  /** A host that could not be reached stays so for the run: each new try would cost another time-out. */
  private readonly failures = new Map<string, Failure>();

  constructor(private readonly means: Means) {}

  /** Nothing where neither the file nor the roster knows of Kubernetes. */
  async observe(facts: Facts, addons: KubeFacts['addons']): Promise<KubeFacts | undefined> {
    const targets = this.targetsOf(facts);
    if (targets.length === 0 && !facts.machines.some(({ hasKubernetesKeys }) => hasKubernetesKeys)) return undefined;
    for (const { host, declared, code, message, hint } of facts.absent)
      if (declared?.host.name === host) this.failures.set(keyOf(declared.host), { code, message, hint });
    const [visited, copies] = await Promise.all([
      Promise.all(targets.map((target) => this.visit(target))),
      this.readCopies(facts),
    ]);
    const reached = visited.filter((found) => 'site' in found);
    // A host that the file now calls by another name is still listed under the old one.
    const nodes = reached.filter(
      (node) => node.declared || !reached.some((own) => own.declared && own.site.id === node.site.id),
    );
    const [latest] = copies.toSorted((a, b) => b.since - a.since);
    const [api, keys] = await Promise.all([this.readApi(nodes), latest?.keys ?? this.rescueKeys(nodes)]);
    return {
      nodes,
      absent: visited.filter((found) => 'code' in found),
      api,
      keys,
      copies: Object.fromEntries(copies.map((copy) => [copy.machine, copy.keys])),
      occupied: keys === undefined && (await this.holdsObjects(facts)),
      addons,
    };
  }

  private targetsOf(facts: Facts): Target[] {
    const { spec } = this.means;
    const own = (spec.kubernetes?.nodes ?? []).map((declared) => ({
      name: declared.name,
      host: declared.host,
      declared,
    }));
    const departed = (newestRoster(facts.machines)?.nodes ?? [])
      .filter(({ host, port }) => !own.some((node) => node.host.name === host && node.host.ssh.port === port))
      .flatMap((listing) => reachable(spec, listing))
      .map((found) => ({ ...found, name: found.listing.member }));
    return [...own, ...uniqueBy(departed, ({ host }) => keyOf(host))];
  }

  private async visit({ name, host, declared, listing }: Target): Promise<KubeNode | AbsentNode> {
    const { spec, keyring } = this.means;
    const absence = ({ code, message, hint }: Failure): AbsentNode => ({
      name,
      host: host.name,
      declared,
      listing,
      code,
      message,
      hint,
    });
    const known = this.failures.get(keyOf(host));
    if (known) return absence(known);
    try {
      return { ...(await inspectNode({ spec, host, reader: this.reader(host), keyring }, name, declared)), listing };
    } catch (error) {
      if (!(error instanceof QuorateError) || error.code === 'record-format') throw error;
      this.failures.set(keyOf(host), error);
      return absence(error);
    }
  }

  private async readCopies({ machines }: Facts): Promise<Copy[]> {
    const holders = machines.filter(({ hasKubernetesKeys }) => hasKubernetesKeys);
    const copies = await Promise.all(
      holders.map((machine) => readCopy(this.reader(machine.host), machine, this.means.kubernetesKeyring)),
    );
    return copies.filter((copy) => copy !== undefined);
  }

  /** Control planes have the keys too, which counts once etcd is on new hosts. */
  private async rescueKeys(nodes: KubeNode[]): Promise<Keys | undefined> {
    for (const { site } of nodes.filter(({ record }) => record?.joined && record.control)) {
      const keys = await readKeysInUse(this.reader(site.host), this.means.kubernetesKeyring);
      if (keys) return keys;
    }
    return undefined;
  }

  private async readApi(nodes: KubeNode[]): Promise<Api | undefined> {
    for (const { site, dir, record } of nodes.filter(({ control }) => control?.serving)) {
      const reader = this.reader(site.host);
      const kubectl = record?.control && defineKubectl(dir, record.control);
      const api = parseApi(
        ...(await Promise.all([reader.ask(lines(kubectl, PRINT_NODES)), reader.ask(lines(kubectl, PRINT_SYSTEM))])),
      );
      if (api) return api;
    }
    return undefined;
  }

  private async holdsObjects(facts: Facts): Promise<boolean> {
    const member = facts.nodes.find(({ healthy, status }) => healthy && !status?.learner);
    if (!member || !this.means.spec.kubernetes) return false;
    // A count of the keys under /registry/. The field numbers are those of RangeRequest and its reply.
    const reply = await EtcdClient.use(await this.means.endpoint(member, facts), STORE_TIMEOUT, (client) =>
      client.call('KV/Range', { 1: '/registry/', 2: '/registry0', 9: 1 }),
    );
    return reply.number(4) > 0;
  }

  private reader(host: HostSpec): HostReader {
    return readerOf(this.means.hosts.get(host));
  }
}
