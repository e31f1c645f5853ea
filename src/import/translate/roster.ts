import { listed } from '../../util/data.js';
import { quoted } from '../../util/words.js';
import type { Remark } from '../model.js';
import { error, warning } from '../remarks.js';
import { PEER_URLS, type Peer, peersOf, sameUrl, urlsOf } from '../urls.js';
import { withAddresses } from './addresses.js';
import { memberFlags, withFlags } from './answers.js';
import { modelled } from './modelled.js';
import { type Context, type Process, placeOf, proxyModeOf } from './process.js';

/** One of these makes settings those of a cluster, and not a fragment of some. */
const DEFINING = /^(name|data-dir|initial-cluster|(listen|advertise|initial-advertise)-(client|peer)-urls)$/;
/** etcd 0.4 had these in place of URLs. */
const ANCIENT = /^((peer-)?(bind-)?addr|peers)$/;

export interface Member {
  name: string;
  process: Process;
  /** Its entry in the initial cluster. */
  entry?: Peer;
  /** An address from `--set` that no placeholder has taken, to advertise in place of loopback. */
  address?: string;
  /** The member or proxy whose settings stand in for its own, which no file gives. */
  modelledOn?: string;
}

/** Every member: those that the files describe, and those that they only list. */
export function rosterOf(processes: Process[], context: Context): Member[] {
  const { outside, remarks } = context;
  const lists = processes.map((process) => peersOf(process.flags.get('initial-cluster'), remarks));
  const entries = new Map(lists.flat().map((peer) => [peer.name, peer]));
  const described = processes
    .flatMap((process, index) =>
      process.role || proxyModeOf(process) ? [] : (describe(process, lists[index] ?? [], remarks) ?? []),
    )
    .map((member) => ({ ...member, process: withFlags(member.process, memberFlags(member.name, outside)) }))
    .map((member) => withAddresses(member, context));
  checkOneCluster(processes, lists, remarks);
  const source = processes[lists.findIndex((peers) => peers.length > 0)];
  const model = described[0] ?? (source && { name: source.flags.get('name')?.value ?? '', process: source });
  const members = new Map<string, Member>();
  const inferred: string[] = [];
  for (const entry of entries.values()) {
    const own = described.find((member) => member.entry?.name === entry.name || member.name === entry.name);
    if (own) members.set(own.name, own);
    else if (model) {
      members.set(entry.name, withAddresses(modelled(entry, model, context), context));
      inferred.push(entry.name);
    }
  }
  for (const member of described) members.set(member.name, member);
  if (model && inferred.length > 0) {
    const like = described[0]
      ? `set up like ${model.name}`
      : 'set up as this file says, and otherwise with the defaults';
    const message = `only initial-cluster names ${listed(inferred)}, taken to be ${like}`;
    remarks.push(warning(placeOf(model.process, 'initial-cluster'), message, "Add each host's file if they differ."));
  }
  if (entries.size === 0) checkUnlisted(described, remarks);
  return [...members.values()];
}

/** Nothing, for settings that all the listed members share. */
function describe(process: Process, peers: Peer[], remarks: Remark[]): Member | undefined {
  const { flags, implied } = process;
  const stated = (flag: string): boolean => flags.has(flag) && !implied.has(flag);
  const urls = urlsOf(PEER_URLS, flags.get(PEER_URLS), remarks);
  const name = flags.get('name')?.value;
  const byUrl = peers.find((peer) => peer.urls.some((url) => urls.some((own) => sameUrl(url, own))));
  const entry = peers.find((peer) => peer.name === name) ?? byUrl;
  if (peers.length === 0) return isDefined(process, remarks) ? { name: name ?? 'default', process } : undefined;
  if (!entry && !stated('name') && !stated(PEER_URLS)) return undefined;
  if (!entry) {
    const message = `initial-cluster has no member ${name ? quoted(name) : 'with this peer URL'}`;
    const hint = `It lists ${listed(peers.slice(0, 9).map((peer) => quoted(peer.name)))}. Correct the name or the list.`;
    remarks.push(error(placeOf(process, 'name', PEER_URLS), message, hint));
    return undefined;
  }
  if (stated('name') && name !== entry.name) {
    const message = `${name} is called ${entry.name} in initial-cluster; it keeps the name that it runs with`;
    remarks.push(warning(placeOf(process, 'name'), message));
  }
  return { name: stated('name') && name ? name : entry.name, process, entry };
}

function isDefined({ flags, place }: Process, remarks: Remark[]): boolean {
  const ancient = [...flags].find(([flag]) => ANCIENT.test(flag));
  if (ancient) {
    const hint = 'Upgrade that cluster to etcd 3.2 first.';
    remarks.push(error(ancient[1].place, `${ancient[0]} is a setting of etcd 0.4, which is not supported`, hint));
  } else if (![...flags.keys()].some((flag) => DEFINING.test(flag))) {
    const hint = 'Add the files that do, or run `quorate adopt HOST`.';
    remarks.push(error(place, "nothing gives a member's name, URLs or data directory", hint));
  } else return true;
  return false;
}

/** Lists grow as members join, so those of one cluster need only overlap. */
function checkOneCluster(processes: Process[], lists: Peer[][], remarks: Remark[]): void {
  const longest = lists.toSorted((a, b) => b.length - a.length)[0] ?? [];
  const known = new Set(longest.map(({ name }) => name));
  for (const [index, process] of processes.entries()) {
    if (!lists[index]?.length || lists[index].some(({ name }) => known.has(name))) continue;
    const message = `this is another cluster than that of ${processes[lists.indexOf(longest)]?.place.file}`;
    remarks.push(error(placeOf(process, 'initial-cluster'), message, 'Import one cluster at a time.'));
  }
}

/** Without `initial-cluster`, nothing names the members that have no file. */
function checkUnlisted(described: Member[], remarks: Remark[]): void {
  const { flags } = described[0]?.process ?? {};
  const discovery = flags?.get('discovery') ?? flags?.get('discovery-srv') ?? flags?.get('discovery-endpoints');
  const state = flags?.get('initial-cluster-state');
  const hint = "Give every member's file, or --set etcd.initial-cluster=NAME=URL,…, or run `quorate adopt HOST`.";
  if (!discovery && state?.value === 'existing' && described.length === 1)
    remarks.push(error(state.place, 'this member joined a cluster, whose other members the files do not list', hint));
  if (!discovery) return;
  const message = 'the members find each other by discovery, so the files do not list them';
  remarks.push((described.length > 1 ? warning : error)(discovery.place, message, hint));
}
