import { isSwitchedOn } from '../catalog/options/values.js';
import { type EtcdProcess, readData, readEtcdProcesses, readFlags, throughProc } from '../foreign/processes.js';
import { readSettings, readSide } from '../foreign/settings.js';
import { readAgents, readIdleUnit, readSupervision } from '../foreign/supervision.js';
import type { HostReader } from '../host/host.js';
import type { DataState } from '../model/member.js';
import type { Foreign } from '../model/predecessor.js';
import type { Settings } from '../model/settings.js';
import { sh } from '../util/shell.js';
import type { DeclaredDraft } from './declared.js';
import type { Visit } from './survey.js';

/** What somebody else has in the place of one of the file's members. */
export interface Incumbent {
  foreign?: Foreign;
  running?: { pid: string; settings: Settings; data: DataState };
  /** The data directory of an etcd that has the member's address and its name or port, and is not where the file says. */
  elsewhere?: string;
}

/** `unclaimed` says that the data directory holds a member which Quorate has never started. */
export async function inspectIncumbent(
  visit: Visit,
  wish: DeclaredDraft,
  folder: string,
  unclaimed: boolean,
): Promise<Incumbent> {
  const { reader } = visit;
  const { member, offer, service } = wish;
  const processes = (await readEtcdProcesses(reader)).filter(({ stamped }) => !stamped);
  const holding = await Promise.all(processes.map((process) => holds(process, member.dataDir, reader)));
  const process = processes.find((_, i) => holding[i]);
  if (!process) {
    const elsewhere = await findElsewhere(visit, processes, wish);
    if (elsewhere || !unclaimed || service.process?.stamp) return { elsewhere };
  }
  const ownData = process ? throughProc(process, process.ownDataDir) : member.dataDir;
  const [supervision, flags, idle, owner, agents] = await Promise.all([
    process && readSupervision(process, reader),
    process && readFlags(process, reader),
    service.foreign ? readIdleUnit(member.service, reader) : [],
    reader.ask(sh`ls -ndL ${ownData}/member`).then((row) => row.split(/\s+/).slice(2, 4).join(':')),
    readAgents(reader),
  ]);
  const { supervisors = [], obstacle } = supervision ?? {};
  const namesake = supervisors.some((own) => own.type === 'unit' && own.name === member.service);
  const foreign = { supervisors: namesake ? supervisors : [...supervisors, ...idle], owner, obstacle, agents };
  if (!process || !flags) return { foreign };
  const known = {
    version: offer.version,
    program: process.program,
    user: process.uid,
    dataDir: member.dataDir,
    folder,
  };
  const [settings, data] = await Promise.all([
    readSettings({ ...visit, flags }, known),
    readData(process, flags, reader),
  ]);
  // Started again with this flag, it would drop every other member.
  const forced = isSwitchedOn(flags['force-new-cluster']);
  return {
    foreign: { ...foreign, settings: forced ? undefined : settings },
    running: { pid: process.pid, settings, data },
  };
}

/** Data that exists only within a container belongs to the member that names its path there. */
async function holds(process: EtcdProcess, dataDir: string, host: HostReader): Promise<boolean> {
  const { ownDataDir } = process;
  const test =
    ownDataDir === dataDir && process.locate(ownDataDir) === undefined
      ? sh`[ ! -e ${dataDir}/member ]`
      : sh`[ ${throughProc(process, ownDataDir)} -ef ${dataDir} ]`;
  return (await host.ask(sh`${test} && echo yes`)) !== '';
}

async function findElsewhere(
  visit: Visit,
  processes: EtcdProcess[],
  { member }: DeclaredDraft,
): Promise<string | undefined> {
  const found = processes.map(async (process) => {
    const flags = await readFlags(process, visit.reader);
    const { address, port } = await readSide({ ...visit, flags }, 'peer');
    const sameUrl = address === member.peer.address && port === member.peer.port;
    const sameName = flags.name === member.name && address === member.peer.address;
    return sameUrl || sameName ? flags['data-dir'] : undefined;
  });
  // What is wrong with another cluster's member is no concern of this one.
  return (await Promise.all(found.map((one) => one.catch(() => undefined)))).find((dataDir) => dataDir !== undefined);
}
