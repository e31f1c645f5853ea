import { readFileSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { decodeText } from '../../util/text.js';
import { InputFile } from '../input.js';
import { IMPORT_LIMITS } from '../limits.js';
import { fatal } from '../remarks.js';

/** How many folders above a file the root of its pillar tree or model may lie. */
const FOLDERS_UP = 8;

/** Finds what a file imports, includes or inherits: among the files that were named, or else in its own tree. */
export class Library {
  /** What other files have drawn in, and so is no layer of its own. */
  readonly used = new Set<InputFile>();
  /** Those of them that were not named. */
  readonly found = new Map<string, InputFile>();

  constructor(private readonly named: InputFile[]) {}

  /** Each of `paths` starts at the root of the tree. */
  find(paths: string[], from: string): InputFile | undefined {
    const inside = paths.filter((path) => /^\w[\w./-]*$/.test(path) && !path.includes('..'));
    const isNamed = ({ name }: InputFile) =>
      name !== from && inside.some((path) => resolve(name).endsWith(sep + join(path)));
    const file = this.named.find(isNamed) ?? this.onDisk(inside, from);
    if (file) this.used.add(file);
    return file;
  }

  private onDisk(paths: string[], from: string): InputFile | undefined {
    if (sizeOf(from) === undefined) return undefined;
    let folder = dirname(resolve(from));
    for (let up = 0; up <= FOLDERS_UP && folder !== dirname(folder); up++, folder = dirname(folder)) {
      const path = paths
        .map((each) => join(folder, each))
        .find((each) => each !== resolve(from) && sizeOf(each) !== undefined);
      if (path) return this.found.get(path) ?? this.read(path);
    }
    return undefined;
  }

  private read(path: string): InputFile {
    const name = relative('.', path);
    const refuse = (problem: string) =>
      fatal({ file: name }, problem, "Import Salt's or reclass's own output instead.");
    if (this.found.size >= IMPORT_LIMITS.files)
      throw refuse(`the files draw in more than the limit of ${IMPORT_LIMITS.files} others`);
    if ((sizeOf(path) ?? 0) > IMPORT_LIMITS.bytes)
      throw refuse(`the file is larger than the limit of ${IMPORT_LIMITS.bytes} bytes`);
    let text: string;
    try {
      text = decodeText(readFileSync(path));
    } catch {
      throw refuse('the file cannot be read');
    }
    const file = new InputFile(name, text);
    this.found.set(path, file);
    return file;
  }
}

function sizeOf(path: string): number | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? stats.size : undefined;
  } catch {
    return undefined;
  }
}
