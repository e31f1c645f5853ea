import { checkMemberNames } from '../../plan/members/start-stop.js';
import { renderMember } from '../../report/render.js';
import { type Globals, readSpec } from '../globals.js';
import { painterFor, print, printable, printJson } from '../output.js';

export async function render(globals: Globals, only: string | undefined): Promise<void> {
  const spec = await readSpec(globals);
  checkMemberNames(spec, only === undefined ? [] : [only]);
  const members = spec.etcd.members.filter(({ name }) => name === (only ?? name));
  const files = members.flatMap((member) => renderMember(spec, member));
  if (globals.json) return printJson({ files });
  const paint = painterFor(process.stdout);
  for (const { member, host, path, content } of files) {
    print(`${paint('bold', printable(`==> ${member} on ${host}: ${path}`))}\n${printable(content)}`);
  }
}
