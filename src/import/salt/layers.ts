import type { InputFile } from '../input.js';
import type { Remark } from '../model.js';
import type { Outside } from '../outside.js';
import { abridged, fatal, ImportError, warning } from '../remarks.js';
import { evaluatedLayers } from './evaluated.js';
import { EXACT_RECLASS_ROUTE, EXACT_ROUTE } from './gap.js';
import type { Assumption } from './jinja/outside.js';
import { readJson } from './json.js';
import { Library } from './library.js';
import { type Node, textAt } from './node.js';
import { ClassReader, describeMissing, isReclass, nodeName } from './reclass/classes.js';
import { SlsReader } from './sls.js';
import { readYaml } from './yaml.js';

/** The pillar that one file gives, or that it gives one minion. */
export interface Layer {
  pillar: Node;
  origin: 'sls' | 'reclass' | 'evaluated';
  /** The minion or node, where the file names it. */
  machine?: string;
}

export interface Layers {
  layers: Layer[];
  /** Fallbacks that the templates took, and the remark on classes that are not at hand: why a layer may lack something. */
  guesses: Assumption[];
  missingClasses: Remark | undefined;
}

/** Ways of saving a pillar that a parser would report as something else. */
const MISTAKES: [sign: RegExp, message: string, hint: string][] = [
  [/^\S+:\n {4}-{10}$/m, "this is Salt's output for people, which loses the values' types", EXACT_ROUTE],
  [/(?=\p{Cc})[^\t\n]\[[\d;]{1,9}m/u, "the file holds a terminal's colour codes", 'Save it again with --no-color.'],
  [/^```/m, 'the file holds a Markdown fence', 'Remove it.'],
];

export function readLayers(files: InputFile[], outside: Outside, remarks: Remark[]): Layers {
  const library = new Library(files);
  const pillars = new SlsReader(library, outside, remarks);
  const classes = new ClassReader(library);

  function layersOf(file: InputFile): Layer[] {
    for (const [sign, message, hint] of MISTAKES) {
      const offset = file.text.search(sign);
      if (offset >= 0) throw fatal(file.placeAt(offset), message, hint);
    }
    const json = readJson(file);
    const documents = json ?? untemplated(file);
    const evaluated = evaluatedLayers(documents, json !== undefined, remarks);
    const layers = documents.map((document, at): Layer[] | undefined => {
      if (evaluated[at]) return evaluated[at];
      if (isReclass(document))
        return [{ pillar: classes.parameters(document), origin: 'reclass', machine: nodeName(file.name) }];
      return json && [{ pillar: document, origin: 'evaluated' }];
    });
    if (layers.some(Boolean)) return layers.flatMap((found) => found ?? []);
    const pillar = pillars.read(file);
    return [isReclass(pillar) ? { pillar: classes.parameters(pillar), origin: 'reclass' } : { pillar, origin: 'sls' }];
  }

  const read = files.map((file) => ({ file, layers: layersOf(file) }));
  const layers = read.flatMap(({ file, layers }) => (library.used.has(file) ? [] : layers));
  const drawnIn = [...library.found.values()].map(({ name }) => name);
  if (drawnIn[0]) {
    remarks.push(
      warning({ file: files[0]?.name ?? '' }, `read too, because the files refer to them: ${abridged(drawnIn)}`),
    );
  }
  for (const { pillar } of layers.filter(isBeside)) {
    remarks.push(warning({ file: pillar.at.file }, 'nothing in this file concerns etcd or Kubernetes'));
  }
  const missing = [...classes.missing.values()].toSorted(
    (a, b) => Number(isRelevant(b.text)) - Number(isRelevant(a.text)),
  );
  const missingClasses =
    missing[0] &&
    warning(missing[0].at, `${describeMissing(missing)}, so what is set there is missing`, EXACT_RECLASS_ROUTE);
  return { layers, guesses: pillars.guesses, missingClasses };
}

/** Evaluated output and reclass are no templates, though they may quote one. Any other file gives nothing that is used. */
function untemplated({ name, text }: InputFile): Node[] {
  if (text.startsWith('#!') || (/^[ \t]*\{[%#]/m.test(text) && !/^__reclass__:/m.test(text))) return [];
  try {
    return readYaml({ file: name, text, lastKeyWins: true });
  } catch (error) {
    if (error instanceof ImportError && /\{[{%#]/.test(text)) return [];
    throw error;
  }
}

function isBeside({ pillar, origin }: Layer): boolean {
  if (pillar.kind !== 'map' || origin === 'reclass' || pillar.entries.size === 0) return false;
  return (
    !['etcd', 'kubernetes', '_param'].some((key) => pillar.entries.has(key)) && !textAt(pillar, 'linux:system:name')
  );
}

function isRelevant(className: string): boolean {
  return /etcd|kubernetes/.test(className);
}
