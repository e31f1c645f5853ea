// What the API says of objects, without changing any.
import type { Host } from '../../host/host.js';
import { APPLY, inputOf } from '../../kubeadm/tools.js';
import { identityOf, type ObjectRef, refOf, stubOf } from '../../model/kubernetes/manifests.js';
import type { JsonObject } from '../../spec/kubernetes/types.js';
import { failure } from '../../util/errors.js';
import { lines, type Script, sh } from '../../util/shell.js';
import { MINUTE } from '../../util/time.js';
import { END, objectIn } from './rows.js';

/** A control plane that serves, and the definition of its `kubectl`. */
export interface ApiHost {
  host: Pick<Host, 'run'>;
  kubectl: Script;
}

export class ObjectSet {
  private readonly objects: Map<string, JsonObject>;

  constructor(objects: JsonObject[]) {
    this.objects = new Map(objects.map((object) => [identityOf(refOf(object)), object]));
  }

  /** The API ignores a namespace that a file gives to an object which has none. */
  get(ref: ObjectRef): JsonObject | undefined {
    const global = this.objects.get(identityOf({ ...ref, namespace: undefined }));
    return (
      this.objects.get(identityOf(ref)) ??
      ((global?.metadata as JsonObject | undefined)?.namespace ? undefined : global)
    );
  }
}

async function ask(
  { host, kubectl }: ApiHost,
  words: string[],
  objects: JsonObject[],
): Promise<{ items: JsonObject[]; errors: string[] }> {
  if (objects.length === 0) return { items: [], errors: [] };
  const script = sh`outcome=0; { said=$(kubectl ${words} --output=json 2>&1 >&8) || outcome=$?; } 8>&1
echo ${END}; [ $outcome = 0 ] || printf '%s\n' "\${said:-kubectl failed}"`;
  const output = await host.run(lines(kubectl, script), {
    purpose: 'compare the manifests',
    input: inputOf(objects),
    timeoutMs: 10 * MINUTE,
  });
  const end = output.search(new RegExp(`^${END}$`, 'm'));
  const answer = objectIn<JsonObject>(output.slice(0, end));
  const items = answer.kind === 'List' ? ((answer.items ?? []) as JsonObject[]) : answer.kind ? [answer] : [];
  const said = output.slice(end + END.length).split('\n');
  return { items, errors: said.filter((line) => line && !/^(Warning:|[IWE]\d{4} |ensure CRDs)/.test(line)) };
}

/** Those of the objects that exist, and those whose kind the API does not serve. */
export async function readLive(
  api: ApiHost,
  refs: ObjectRef[],
): Promise<{ live: ObjectSet; isUnserved(ref: ObjectRef): boolean }> {
  const { items, errors } = await ask(api, ['get', '--ignore-not-found', '--filename=-'], refs.map(stubOf));
  const other = errors.find((line) => !line.includes('no matches for kind'));
  if (other) throw failure('host-command', other, 'See `quorate doctor`.');
  const isUnserved = ({ kind, apiVersion }: ObjectRef): boolean =>
    errors.some((line) => line.includes(`no matches for kind "${kind}" in version "${apiVersion}"`));
  return { live: new ObjectSet(items), isUnserved };
}

/** Enough to single out a few objects among thousands. */
const MOST_TRIALS = 60;

/** What each object would become, or why it would not. kubectl prints nothing if one fails, so those are sought by halves. */
export async function tryApplying(api: ApiHost, objects: JsonObject[]): Promise<Map<JsonObject, JsonObject | string>> {
  const outcomes = new Map<JsonObject, JsonObject | string>();
  const parts = [objects];
  for (let trials = 0, part = parts.pop(); part && trials < MOST_TRIALS; trials++, part = parts.pop()) {
    const { items, errors } = await ask(api, [...APPLY, '--dry-run=server'], part);
    const [only, results] = [part.length === 1 ? part[0] : undefined, new ObjectSet(items)];
    if (errors.length === 0)
      for (const object of part) outcomes.set(object, results.get(refOf(object)) ?? 'the API did not answer for it');
    else if (only) outcomes.set(only, errors.join(' ').replace(/^(error|Error from server): /, ''));
    else parts.push(part.slice(part.length >> 1), part.slice(0, part.length >> 1));
  }
  return outcomes;
}
