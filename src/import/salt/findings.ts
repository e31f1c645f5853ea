import { uniqueBy } from '../../util/data.js';
import type { InputFile } from '../input.js';
import type { Findings, Instance, Remark } from '../model.js';
import type { Outside } from '../outside.js';
import { error, ImportError, stopAtErrors } from '../remarks.js';
import { unsupportedVersions } from '../versions.js';
import type { Field, Notes } from './field.js';
import { readServer, type Server } from './formulas/etcd-server.js';
import { looksForeign, readService } from './formulas/etcd-service.js';
import { hasKubernetes, readKubernetes } from './formulas/kubernetes.js';
import type { Wishes } from './formulas/sources.js';
import { EXACT_RECLASS_ROUTE, EXACT_ROUTE, type Gap } from './gap.js';
import { type Layers, readLayers } from './layers.js';
import { type Minion, minionsOf } from './minions.js';

const KNOWN_SCHEMAS =
  'import knows salt-formula-etcd (`etcd:server`), etcd-formula (`etcd:service`) and salt-formula-kubernetes. ' +
  "For another formula, import a host's own etcd files, or run `quorate adopt HOST`.";

export function readSalt(files: InputFile[], outside: Outside): Findings {
  const notes: Notes = { remarks: [], gaps: new Set() };
  const read = readLayers(files, outside, notes.remarks);
  const minions = minionsOf(read.layers, outside, notes);
  const nodes = minions.filter(hasKubernetes);
  const wishes = { version: outside.find('etcd.version'), kubernetes: nodes.length > 0 };

  const servers = minions.map((minion) => readEtcd(minion, wishes, notes.remarks));
  const instances = servers.flatMap(({ own }) => own ?? []);
  const listed = servers.find((server) => server.listed)?.listed;
  if (listed && instances.every(isProxy)) instances.unshift(listed);
  const kubernetes = nodes.length > 0 ? readKubernetes(nodes, instances, wishes, outside) : undefined;
  if (kubernetes?.etcd) instances.push(kubernetes.etcd);
  for (const minion of minions) dropUnread(minion, nodes.includes(minion));

  const versionErrors = unsupportedVersions({ instances, remarks: [], ...kubernetes?.findings }, outside);
  askFor([...notes.gaps], read, outside, versionErrors);
  outside.settle(versionErrors);
  checkDistinct(instances, notes.remarks);
  stopAtErrors(withCause(notes.remarks, read));
  if (instances.length === 0) explainNothing(files, minions, read, outside);
  // Each minion of a fleet would repeat the same remarks.
  const remarks = uniqueBy(
    [...notes.remarks, ...(read.missingClasses ? [read.missingClasses] : [])],
    ({ message }) => message,
  );
  return { instances, remarks, keys: servers.flatMap(({ keys }) => keys), ...kubernetes?.findings };
}

function isProxy({ flags }: Instance): boolean {
  return flags.has('proxy');
}

/** Later files may overrule a member, but two minions are never one. */
function checkDistinct(instances: Instance[], remarks: Remark[]): void {
  const machines = new Map<string | undefined, string>();
  for (const instance of instances.filter((each) => !isProxy(each))) {
    const { flags, defaults, machine, place } = instance;
    const name = (flags.get('name') ?? defaults?.get('name'))?.value;
    const member = flags.has('name') ? name : `${name} ${flags.get('initial-advertise-peer-urls')?.value}`;
    const other = machines.get(member);
    if (other !== undefined && machine !== undefined && other !== machine) {
      remarks.push(
        error(
          place,
          `${other} and ${machine} both run a member called ${name}`,
          "Import one cluster's minions at a time.",
        ),
      );
    } else if (machine !== undefined) machines.set(member, machine);
  }
}

function readEtcd(minion: Minion, wishes: Wishes, remarks: Remark[]): Server {
  const { etcd } = minion;
  const keys = etcd.entries().map(([key]) => key);
  etcd.dropAll([['monitoring _support', '`quorate monitoring DIR` writes the alerts and the dashboard']]);
  if (keys.includes('server')) return readServer(minion, wishes);
  if (keys.every((key) => key === 'monitoring' || key === '_support')) return { keys: [] };
  const own = readService(minion, wishes, remarks);
  if (!looksForeign(etcd, own)) return { own, keys: [] };
  const strangers = etcd.unread().slice(0, 5);
  remarks.push(
    error(
      strangers[0]?.at ?? etcd.at,
      `this is the pillar of an unknown formula: it has ${pathsOf(strangers)}`,
      KNOWN_SCHEMAS,
    ),
  );
  return { keys: [] };
}

function pathsOf(fields: Field[]): string {
  return fields.map(({ path }) => path).join(', ');
}

function dropUnread({ etcd, kubernetes }: Minion, isNode: boolean): void {
  if (!isNode) kubernetes.drop('it has no enabled `master` or `pool`');
  for (const field of [...etcd.unread(), ...kubernetes.unread()])
    field.drop('import knows no such input of the formula');
}

/** What only Salt can work out comes first: its output answers every other question too. */
function askFor(gaps: Gap[], read: Layers, outside: Outside, further: Remark[]): void {
  const route = read.layers.some(({ origin }) => origin === 'reclass') ? EXACT_RECLASS_ROUTE : EXACT_ROUTE;
  const unreadable = gaps.flatMap((gap) => {
    if (gap.kind === 'unsupported') return error(gap.at, `${gap.construct} is outside what import evaluates`, route);
    return gap.kind === 'fault' ? error(gap.at, gap.message, `Correct it, unless Salt accepts the file. ${route}`) : [];
  });
  if (unreadable.length > 0) throw new ImportError([...unreadable, ...further]);
  for (const gap of gaps) if (gap.kind === 'value') outside.need(outside.value(gap.name, gap.at));
}

/** A class that is not at hand is the likeliest reason for whatever is wrong. */
function withCause(remarks: Remark[], { missingClasses }: Layers): Remark[] {
  const failed = remarks.some(({ severity }) => severity === 'error');
  return failed && missingClasses ? [...remarks, { ...missingClasses, severity: 'error' }] : remarks;
}

function explainNothing(files: InputFile[], minions: Minion[], read: Layers, outside: Outside): never {
  for (const { name, at } of read.guesses) outside.need(outside.value(name, at));
  outside.settle();
  const section = minions.flatMap(({ etcd, kubernetes }) => [etcd, kubernetes]).find(({ present }) => present);
  const remark = section
    ? error(section.at, `${section.path} has nothing enabled that import knows`, KNOWN_SCHEMAS)
    : error({ file: files[0]?.name ?? '' }, 'the files give no pillar of etcd or Kubernetes', KNOWN_SCHEMAS);
  throw new ImportError(withCause([remark], read));
}
