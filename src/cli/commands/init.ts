import { resolve } from 'node:path';
import { writeStartingFile } from '../../operations/init.js';
import type { Globals } from '../globals.js';
import { printJson, show } from '../output.js';

export async function init({ file, json }: Globals, hosts: string[]): Promise<void> {
  await writeStartingFile(file, hosts);
  if (json) printJson({ file: resolve(file) });
  else show(`Wrote ${file}. Next: quorate apply${file === 'quorate.yaml' ? '' : ` -f ${file}`}`);
}
