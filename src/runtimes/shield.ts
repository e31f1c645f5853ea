// The part of a definition that keeps the host's variables from a service. It is no part of the stamp, so a process
// that was started without it is restarted only if it has inherited something.
import { INFLUENTIAL_VARIABLES, TRUST_VARIABLES } from '../catalog/environment.js';
import type { RunningProcess } from '../host/processes.js';
import type { HostFile } from '../model/host.js';
import type { Service } from '../model/service.js';
import { comment, lines, type Script } from '../util/shell.js';

const BEGIN = comment("The host's variables stay out; `runtime.env` lets one in.");
const END = comment("End of the host's variables.");
const ROW_LENGTH = 100;

export function withheldFrom({ env, image }: Pick<Service, 'env' | 'image'>): string[] {
  return INFLUENTIAL_VARIABLES.filter((name) => !(name in env) && !(image && TRUST_VARIABLES.includes(name)));
}

/** The same, in rows that fit on a line. */
export function withheldRows(service: Service): string[][] {
  const rows: string[][] = [];
  for (const name of withheldFrom(service)) {
    const last = rows.at(-1);
    if (last && [...last, name].join(' ').length <= ROW_LENGTH) last.push(name);
    else rows.push([name]);
  }
  return rows;
}

export const unitShield = (settings: string[]): string[] => [BEGIN.text, ...settings, END.text];
export const scriptShield = (script: Script): Script => lines(BEGIN, script, END);

export function unshielded(file: HostFile): HostFile {
  const { content } = file;
  const [from, to] = [content.indexOf(`\n${BEGIN.text}\n`), content.indexOf(`\n${END.text}\n`)];
  if (from < 0 || to < from) return file;
  return { ...file, content: content.slice(0, from) + content.slice(to + END.text.length + 1) };
}

/** The variables of a process that should have been withheld from it. */
export function inheritedBy(process: RunningProcess | undefined, service: Pick<Service, 'env' | 'image'>): string[] {
  return withheldFrom(service).filter((name) => process?.variables?.includes(name));
}

/** Whether what is on the host will do for this file of a definition. */
export function passesFor(found: string | undefined, wanted: HostFile, inherited: string[]): boolean {
  return found === wanted.content || (inherited.length === 0 && found === unshielded(wanted).content);
}
