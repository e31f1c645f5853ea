import { renderFiles } from '../../operations/render.js';
import { type Globals, readSpec } from '../globals.js';
import { painterFor, print, printable, printJson } from '../output.js';

export async function render(globals: Globals, only: string | undefined): Promise<void> {
  const files = renderFiles(await readSpec(globals), only);
  if (globals.json) return printJson({ files });
  const paint = painterFor(process.stdout);
  for (const { member, host, path, content } of files) {
    print(`${paint('bold', printable(`==> ${member} on ${host}: ${path}`))}\n${printable(content)}`);
  }
}
