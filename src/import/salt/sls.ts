import { quoted } from '../../util/words.js';
import type { InputFile } from '../input.js';
import type { Place, Remark } from '../model.js';
import type { Outside } from '../outside.js';
import { fatal, ImportError, warning } from '../remarks.js';
import { EXACT_ROUTE, type Gap } from './gap.js';
import type { Assumption } from './jinja/outside.js';
import { render } from './jinja/render.js';
import type { Surroundings } from './jinja/rendering.js';
import type { Value } from './jinja/values.js';
import type { Library } from './library.js';
import { SALT_LIMITS } from './limits.js';
import { itemsAt, mapNode, merge, type Node, nodeAt, unsupported } from './node.js';
import { type Line, linesOf, outlineOf } from './outline.js';
import { pythonValue } from './scalars.js';
import { readYaml } from './yaml.js';

/** Reads pillar files as Salt's master does: Jinja, then YAML, then what they `include`. */
export class SlsReader {
  /** Fallbacks that were taken anywhere, in case they are why nothing concerns etcd. */
  readonly guesses: Assumption[] = [];
  private earlier: Node | undefined;

  constructor(
    private readonly library: Library,
    private readonly outside: Outside,
    private readonly remarks: Remark[],
  ) {}

  read(file: InputFile): Node {
    const pillar = this.withIncludes(file, new Set(), 0);
    if (pillar.kind === 'map') this.earlier = merge(this.earlier, pillar);
    return pillar;
  }

  private withIncludes(file: InputFile, seen: Set<InputFile>, depth: number): Node {
    seen.add(file);
    const own = this.render(file);
    const include = nodeAt(own, ['include']);
    if (include?.kind === 'unknown') return include;
    let included: Node | undefined;
    for (const item of itemsAt(own, 'include')) {
      if (item.kind === 'unknown') return item;
      if (item.kind !== 'scalar') return unsupported(item.at, 'an include with options');
      if (depth >= SALT_LIMITS.hops) return unsupported(item.at, `an include ${SALT_LIMITS.hops} levels deep`);
      const path = item.text.replace(/^\.+/, '').replaceAll('.', '/');
      const other = this.library.find([`${path}.sls`, `${path}/init.sls`], file.name);
      if (!other) {
        const message = `the included pillar ${quoted(item.text)} was not found, so what it sets is missing`;
        this.remarks.push(warning(item.at, message, 'Name its file too, if it concerns etcd or Kubernetes.'));
      } else if (!seen.has(other)) included = merge(included, this.withIncludes(other, seen, depth + 1));
    }
    return merge(included, own);
  }

  private render(file: InputFile): Node {
    const at = { file: file.name, line: 1 };
    const renderers = /^#!(?!\/)(.*)/
      .exec(file.text)?.[1]
      ?.split('|')
      .map((name) => name.trim()) ?? ['jinja'];
    const foreign = renderers.find((name) => !/^(jinja|yaml|json|gpg|jinja_yaml|yaml_jinja)$/.test(name));
    if (foreign !== undefined)
      throw fatal(at, `the renderer ${quoted(foreign)} is one that only Salt can run`, EXACT_ROUTE);
    if (!renderers.join().includes('jinja')) return merged(readYaml({ file: file.name, text: file.text }), at);

    const rendering = render({ file: file.name, text: file.text }, this.surroundings());
    const { lines, blocking, holes, assumptions } = outlineOf(rendering);
    for (const assumption of assumptions) this.note(assumption);
    if (blocking.length > 0) return { kind: 'unknown', gaps: [...blocking, ...holes], at };
    try {
      return parsed(file.name, lines, rendering.holes);
    } catch (error) {
      // A hole may stand for several lines.
      if (error instanceof ImportError && holes.length > 0) return { kind: 'unknown', gaps: holes, at };
      throw error;
    }
  }

  private note(assumption: Assumption): void {
    const { name, at, source } = assumption;
    const hint = `If Salt has another value, give it with --set ${name}=VALUE`;
    if (source === 'pillar') this.remarks.push(warning(at, `${name} is taken from the files before this one`, hint));
    else {
      this.guesses.push(assumption);
      this.remarks.push(warning(at, `${name} is taken to be unset, so the template's fallback holds`, hint));
    }
  }

  private surroundings(): Surroundings {
    const spellings = new Map(this.outside.names().map((name) => [name.replaceAll(':', '.'), name]));
    const given = (name: string): string | undefined => {
      const spelt = spellings.get(name) ?? spellings.get(name.replace(/^pillar\./, ''));
      return spelt === undefined ? undefined : this.outside.find(spelt);
    };
    // A loop may look the same large value up again and again.
    const converted = new Map<Node, Value>();
    return {
      given,
      givenNames: () => [...spellings.keys()],
      parse: (text, at) => pythonValue(merged(readYaml({ file: '--set', text }), at)),
      pillar: (path) => {
        const node = nodeAt(this.earlier, path);
        if (node && !converted.has(node)) converted.set(node, pythonValue(node));
        return node && converted.get(node);
      },
      template: (name, importer) => {
        const path = name.replace(/^\.\//, '');
        const file = this.library.find([path], importer);
        return file && { file: file.name, text: file.text };
      },
      load: (file, output, holes) => pythonValue(parsed(file, linesOf(output), holes)),
    };
  }
}

function parsed(file: string, lines: Line[], holes: Gap[][]): Node {
  const text = lines.map((line) => line.text).join('\n');
  return merged(readYaml({ file, text, lines: lines.map(({ number }) => number), holes }), { file, line: 1 });
}

function merged(documents: Node[], at: Place): Node {
  return documents.reduce((all, document) => merge(all, document), mapNode(at));
}
