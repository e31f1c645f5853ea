import { same } from '../data.js';
import { type HostFile, readFile } from '../host/files.js';
import type { Listener } from '../host/network.js';
import { sh } from '../host/shell.js';
import { runtimeOf } from '../runtimes/index.js';
import type { Service } from '../runtimes/runtime.js';
import { type Schedule, schedulerOf } from '../runtimes/schedule.js';
import { startedFrom } from '../runtimes/stamp.js';
import type { RuntimeSpec } from '../spec/types.js';
import type { Visit } from './survey.js';

/**
 * What Quorate puts on a host besides a member: a client, a proxy, a backup or the host's tools. None of it has a vote, so it is
 * simply made as the file says. The host's record holds it as it is, which is how it can be removed again.
 */
export interface Kit {
  /** Unique on its host, and the name of its record and its folder. */
  id: string;
  /** As in "set up the client app01". */
  title: string;
  files: HostFile[];
  /** Files of CA certificates, by ID. */
  bundles: { path: string; trust: string[] }[];
  link?: { path: string; target: string };
  alternatives?: { home: string; priority: number };
  daemon?: { service: Service; runtime: RuntimeSpec; listeners: Listener[] };
  schedule?: Schedule;
  /** The etcd that it uses. */
  program?: string;
  /** Set in the host's record until its daemon has been seen to serve, with the kit to go back to. */
  trial?: { fallback?: Kit };
  /** Folders that go when it does. */
  folders: string[];
}

export interface InstalledKit {
  kit: Kit;
  /** Whether the host has all its files and links as recorded. */
  intact: boolean;
  /** Of its daemon. `stale` runs with something other than what is recorded. */
  state?: 'running' | 'stale' | 'down';
}

export function emptyKit(id: string, title: string): Kit {
  return { id, title, files: [], bundles: [], folders: [] };
}

export async function inspectKit({ reader, keyring }: Visit, kit: Kit): Promise<InstalledKit> {
  const { files, bundles, link, alternatives, daemon, schedule } = kit;
  const runtime = daemon && runtimeOf(daemon.runtime);
  const has = async ({ path, content }: HostFile): Promise<boolean> => (await readFile(reader, path)) === content;
  const [service, defined, found] = await Promise.all([
    daemon && runtime?.inspect(daemon.service, reader),
    Promise.all((daemon && runtime ? runtime.definition(daemon.service, daemon.runtime) : []).map(has)),
    Promise.all([
      ...files.map(has),
      ...bundles.map(async ({ path, trust }) => same(keyring.addAuthorities(await readFile(reader, path)), trust)),
      !link || reader.ask(sh`readlink ${link.path}`).then((target) => target === `${link.target}\n`),
      !schedule || reader.ask(sh`${schedulerOf(schedule).isActive(schedule)} && echo active`).then(Boolean),
      !alternatives ||
        reader
          .ask(sh`[ -L /usr/bin/etcd ] && update-alternatives --display etcd`)
          .then((shown) => shown.includes(`${alternatives.home}/etcd - priority ${alternatives.priority}\n`)),
    ]),
  ]);
  const intact = !found.includes(false) && (service?.enabled ?? true);
  if (!daemon) return { kit, intact };
  const faithful = service?.process && startedFrom(service.process, daemon.service) && !defined.includes(false);
  return { kit, intact, state: faithful ? 'running' : service?.process ? 'stale' : 'down' };
}
