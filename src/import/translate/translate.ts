import { atLeast } from '../../catalog/version.js';
import { SpecError } from '../../spec/diagnostics.js';
import { LIMITS } from '../../spec/limits.js';
import { parseSpec } from '../../spec/load.js';
import type { Diagnostic, Spec } from '../../spec/types.js';
import { NOT_UTF8 } from '../../util/text.js';
import type { DataMap, Findings, Place, Remark, Setting } from '../model.js';
import { hasStandIn, Outside } from '../outside.js';
import { fatal, ImportError, isError, isQuestion, stopAtErrors, tidied, warning } from '../remarks.js';
import { isSecretKey } from '../secrets.js';
import { etcdVersion, followsRepository, kubernetesSection, statedVersions, unsupportedVersions } from '../versions.js';
import { clientsAndProxiesOf } from './clients-and-proxies.js';
import { commentsOf, headerOf } from './comments.js';
import { hoist, pruned, shortened } from './hoist.js';
import { hasV2, keysOf } from './keys.js';
import { memberOf, withOwnServices } from './member.js';
import { printFile } from './print.js';
import { type Context, type Process, processOf, proxyModeOf } from './process.js';
import { type Member, rosterOf } from './roster.js';

/** The flags whose values decide what else has to be asked for. */
const RAISES_QUESTIONS = /^(\*|name|proxy|ensure|cluster-enabled|initial-cluster|listen-addr|.*-(urls|file|auth|tls))$/;

/** There is no file yet in which to set `clientAddress`. */
const OTHER_CLIENT_URL = 'Give it another with --set etcd.members.NAME.advertise-client-urls=URL';

export interface Translation {
  /** A `quorate.yaml` that passes `validate`. */
  text: string;
  spec: Spec;
  /** Warnings only: errors are thrown. */
  remarks: Remark[];
}

export interface TranslateOptions {
  /** The files or hosts that were read, for the comment at the top. */
  from: string[];
  /** Without it nobody can be asked, so each question becomes a warning that says what is assumed. */
  outside?: Outside;
}

export function translate(findings: Findings, { from, outside: given }: TranslateOptions): Translation {
  const outside = given ?? new Outside();
  const remarks = findings.remarks.map((remark) => ({ ...remark, message: outside.shown(remark.message) }));
  const unreadable = remarks.filter(isError);
  const processes = findings.instances.map((instance) => processOf(instance, outside));
  const kubernetes = kubernetesSection(findings, outside, remarks);
  const versions = statedVersions(findings, outside);
  for (const { value } of versions) outside.need(value);
  for (const key of findings.keys ?? []) outside.need(`${key.key} ${isSecretKey(key) ? '' : key.value}`);
  const latest = followsRepository(versions, findings);
  if (!outside.isSettled()) {
    const early = unreadable.length > 0 ? unreadable : earlyQuestions(processes, findings, versions, outside);
    outside.settle([...early, ...unsupportedVersions(findings, outside)]);
  }
  if (unreadable.length > 0) throw new ImportError([...unreadable, ...unsupportedVersions(findings, outside)]);

  const context = { version: latest ? undefined : etcdVersion(versions, remarks), outside, remarks };
  const members = rosterOf(processes, context);
  const place = processes[0]?.place ?? { file: from[0] ?? '' };
  if (members.length === 0 || members.length > LIMITS.members) throw miscounted(members.length, place, remarks);
  const { ssh, ...section } = etcdSection(members, processes, findings, context);
  const etcd = { version: latest ? 'latest' : context.version, existing: true, ...section };
  const said = given ? remarks : remarks.map(unasked);
  stopAtErrors(said);

  const file = pruned({ name: findings.name ?? 'etcd', ssh, etcd, kubernetes });
  const text = printFile(file, headerOf(from, section.runtime === 'external'), commentsOf(file, members));
  const spec = checked(text, place, said, given !== undefined);
  return { text, spec, remarks: tidied(said) };
}

/** The questions that do not depend on the missing values, so that they are asked in the same round. */
function earlyQuestions(processes: Process[], findings: Findings, versions: Setting[], outside: Outside): Remark[] {
  const open = processes.flatMap(({ flags, unknown = [] }) => [
    ...unknown,
    ...[...flags].flatMap(([flag, { value }]) => (hasStandIn(value) ? flag : [])),
  ]);
  if (open.some((flag) => RAISES_QUESTIONS.test(flag)) || versions.some(({ value }) => hasStandIn(value))) return [];
  const context: Context = { version: etcdVersion(versions, []), outside, remarks: [] };
  const members = rosterOf(processes, context);
  if (members.length <= LIMITS.members) etcdSection(members, processes, findings, context);
  return context.remarks.filter(isQuestion);
}

function unasked(remark: Remark): Remark {
  const { place, message, assumed } = remark;
  return assumed ? warning(place, `${message}: ${assumed}`, 'Check that in the file.') : remark;
}

function miscounted(count: number, place: Place, remarks: Remark[]): ImportError {
  stopAtErrors(remarks);
  if (count > 0)
    return fatal(
      place,
      `${count} members are more than the limit of ${LIMITS.members}`,
      'Import one cluster at a time.',
    );
  return fatal(
    place,
    'the files describe no member of an etcd cluster',
    "Add a member's file, or run `quorate adopt HOST`.",
  );
}

function etcdSection(members: Member[], processes: Process[], { keys = [] }: Findings, context: Context): DataMap {
  const { version, remarks } = context;
  const usesV2 = keys.some(({ api }) => api === 'v2') || processes.some((each) => proxyModeOf(each)?.startsWith('v2'));
  if (usesV2 && version && atLeast(version, '3.4') && hasV2(version))
    for (const { process } of members) serveV2(process, remarks);
  const names = members.map(({ name }) => name);
  const { shared, own } = hoist(
    withOwnServices(
      members.map((member) => pruned(memberOf(member, members.length === 1, context))),
      names,
    ),
  );
  return {
    ...shared,
    members: Object.fromEntries(names.map((name, index) => [name, shortened(own[index] ?? {})])),
    ...clientsAndProxiesOf(processes, shared, names, context),
    keys: keysOf(keys, version, remarks),
  };
}

function serveV2({ flags, place }: Process, remarks: Remark[]): void {
  if (flags.get('enable-v2')?.value === 'true') return;
  flags.set('enable-v2', { value: 'true', place });
  remarks.push(warning(place, 'enable-v2 is turned on, for the v2 keys or proxies'));
}

/** The real validator has the last word. */
function checked(text: string, { file }: Place, remarks: Remark[], canAsk: boolean): Spec {
  const garbledKey = /([^\s:]+): [^\n]*\uFFFD/.exec(text)?.[1];
  const remarkOf = ({ severity, message, hint }: Diagnostic): Remark => ({
    severity,
    place: { file },
    message:
      hint === NOT_UTF8.hint && garbledKey
        ? `the value for ${garbledKey} ${NOT_UTF8.problem}`
        : `in the result, ${message}`,
    hint: severity === 'error' && canAsk && hint.includes('`clientAddress`') ? OTHER_CLIENT_URL : hint,
  });
  try {
    const spec = parseSpec(text, 'quorate.yaml');
    remarks.push(...spec.warnings.map(remarkOf));
    return spec;
  } catch (error) {
    throw error instanceof SpecError ? new ImportError(error.diagnostics.map(remarkOf)) : error;
  }
}
