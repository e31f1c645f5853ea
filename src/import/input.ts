import { type ReadFault, readBounded } from '../spec/read.js';
import { IMPORT_LIMITS } from './limits.js';
import type { Place } from './model.js';
import { fatal } from './remarks.js';

/** A file's text, without a byte order mark and with `\n` line ends. */
export class InputFile {
  readonly text: string;
  private lineStarts?: number[];

  constructor(
    readonly name: string,
    text: string,
  ) {
    // The two noncharacters mark values from outside.
    if (/[\0\uFDD0\uFDD1]/.test(text))
      throw fatal({ file: name }, 'the file holds binary data', 'Name a text file, saved as UTF-8.');
    this.text = text.replace(/^\uFEFF+/, '').replace(/\r+\n?/g, '\n');
  }

  placeAt(offset: number): Place {
    this.lineStarts ??= [0, ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1)];
    let [low, high] = [0, this.lineStarts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.lineStarts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return { file: this.name, line: low + 1 };
  }
}

const HINTS: Record<ReadFault, string> = {
  missing: 'Check its path.',
  folder: 'Name the files in it.',
  unreadable: 'Check its path and permissions.',
  large: 'Keep only what concerns etcd.',
};

/** `-` is standard input. */
export async function readInput(path: string): Promise<InputFile> {
  const [file, from] = path === '-' ? ['stdin', process.stdin] : [path, path];
  const text = await readBounded(from, IMPORT_LIMITS.bytes, (fault, message) => fatal({ file }, message, HINTS[fault]));
  return new InputFile(file, text);
}
