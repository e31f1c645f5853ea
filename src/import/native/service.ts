import { listed } from '../../util/data.js';
import type { DataMap, Remark, Setting } from '../model.js';
import { warning } from '../remarks.js';
import { commandOf, type Directive, withSpecifiers, wordsOf } from './unit.js';
import { ASSIGNMENT_WORD, type Variables } from './variables.js';

/** Resource and scheduling settings, which mean the same in Quorate's unit. */
const CARRIED =
  /^(Limit[A-Z]+|Nice|OOMScoreAdjust|(CPU|IO|BlockIO|Memory|NUMA)[A-Z]\w*|AllowedCPUs|TasksMax|Slice|SupplementaryGroups|AmbientCapabilities)$/;
const READ = /^(ExecStart|Environment|EnvironmentFile|UnsetEnvironment|User|Group|WorkingDirectory)$/;
/** Quorate's unit waits for the network, and for its own mounts and container engine. */
const USUAL_UNIT = /\.target$|^(docker|containerd|podman)\.(service|socket)$/;
const USUAL_OPEN_FILES = 65_536;

/** A unit with its drop-ins applied. */
export class Service {
  constructor(
    private readonly directives: Directive[],
    readonly name: string | undefined,
    private readonly variables: Variables,
  ) {}

  /** Every assignment since the last empty one, which resets the list. */
  all(name: string, section = 'Service'): Directive[] {
    const own = this.directives.filter((each) => each.name === name && each.section === section);
    return own.slice(own.findLastIndex(({ value }) => value === '') + 1);
  }

  settings(name: string): Setting[] {
    return this.all(name).map(({ value, placeAt }) =>
      withSpecifiers({ value, place: placeAt(0) }, this.name, this.variables),
    );
  }

  last(name: string): Setting | undefined {
    return this.settings(name).at(-1);
  }

  /** Whether the unit itself is among the files, and not only drop-ins. */
  isWhole(): boolean {
    return this.directives.find(({ name }) => name === 'ExecStart')?.value !== '' && this.all('ExecStart').length > 0;
  }

  assignEnvironment(directives: Directive[]): void {
    const current = new Set(this.all('Environment'));
    for (const { value, place } of directives.filter((each) => current.has(each)).flatMap((each) => this.words(each))) {
      const [, name, assigned = ''] = ASSIGNMENT_WORD.exec(value) ?? [];
      // systemd leaves ${NAME} as it is here, but templates that fill it in are common, and etcd would refuse it.
      const filled = assigned.replace(/\$\{(\w+)\}/g, (_, inner) => this.variables.expand(inner, place));
      if (name) this.variables.assign(name, { value: filled, place });
      else
        this.variables.remarks.push(
          warning(place, 'a word here is no assignment, and systemd ignores it', 'Quote a value with spaces.'),
        );
    }
  }

  /** systemd does this last, whichever file set the variable. A name with a value is unset only if it has that value. */
  unsetEnvironment(): void {
    const { values } = this.variables;
    for (const { value: word } of this.all('UnsetEnvironment').flatMap((each) => this.words(each))) {
      const [, name = word, value] = ASSIGNMENT_WORD.exec(word) ?? [];
      if (value === undefined || values.get(name)?.value === value) values.delete(name);
    }
  }

  command(): Setting[] {
    const start = this.all('ExecStart').at(-1);
    return start ? commandOf(this.words(start), this.variables) : [];
  }

  /** The settings of the `systemd` runtime, with a remark on those that Quorate's unit replaces. */
  runtime(carry: boolean, remarks: Remark[]): DataMap {
    const directives = new Map<string, string>();
    const replaced = new Map<string, Directive>();
    for (const directive of this.directives.filter(({ section, name }) => section === 'Service' && !READ.test(name))) {
      const { name, value } = directive;
      const usual = value === '' || (name === 'LimitNOFILE' && Number(value) <= USUAL_OPEN_FILES);
      if (!carry || !CARRIED.test(name)) replaced.set(name, replaced.get(name) ?? directive);
      else if (usual) directives.delete(name);
      else directives.set(name, value);
    }
    const [first] = replaced.values();
    if (first)
      remarks.push(
        warning(
          first.placeAt(0),
          `Quorate writes a unit of its own, without this one's ${listed([...replaced.keys()])}`,
        ),
      );
    const after = this.all('After', 'Unit').flatMap((each) => this.words(each).map(({ value }) => value));
    const unusual = [...new Set(after)].filter((unit) => !USUAL_UNIT.test(unit));
    return carry
      ? {
          after: unusual.length > 0 ? unusual : undefined,
          directives: directives.size > 0 ? Object.fromEntries(directives) : undefined,
        }
      : {};
  }

  private words(directive: Directive): Setting[] {
    return wordsOf(directive).map((word) => withSpecifiers(word, this.name, this.variables));
  }
}
