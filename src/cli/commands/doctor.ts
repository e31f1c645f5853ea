import { diagnoseCluster } from '../../operations/doctor.js';
import type { Diagnosis, Finding } from '../../report/doctor/types.js';
import { counted, groupBy } from '../../util/data.js';
import { EXIT_CODES } from '../failure.js';
import { type Globals, readSpec } from '../globals.js';
import { fitted, type Paint, painterFor, print, printable, printJson } from '../output.js';

export async function doctor(globals: Globals): Promise<void> {
  const diagnosis = await diagnoseCluster(await readSpec(globals));
  if (globals.json) printJson(diagnosis);
  else print(fitted(formatDiagnosis(diagnosis, painterFor(process.stdout)), process.stdout));
  if (!diagnosis.healthy) process.exitCode = EXIT_CODES.failed;
}

function formatDiagnosis({ name, healthy, findings, passed }: Diagnosis, paint: Paint): string {
  const graded = (wanted: Finding['severity']): Finding[] => findings.filter(({ severity }) => severity === wanted);
  const [errors, warnings, unmade] = [graded('error'), graded('warning'), graded('unknown')];
  const troubles = [...errors, ...warnings].map(({ severity, check, member, message, advice }) => {
    const label = paint(severity === 'error' ? 'red' : 'yellow', `${severity}:`);
    const subject = member ? `${member}: ${message}` : message;
    return `${label} ${printable(subject)} ${paint('dim', `[${check}]`)}\n  ${printable(advice)}\n`;
  });
  // One dead host leaves a dozen checks unmade, and is worth one line.
  const gaps = [...groupBy(unmade, ({ message }) => message)].map(
    ([message, group]) =>
      `${paint('cyan', 'unknown:')} ${printable(message)} ${paint('dim', `[${group.map(({ check }) => check).join(', ')}]`)}`,
  );
  const incomplete = new Set(unmade.map(({ check }) => check)).size;
  const tally = [counted(errors.length, 'error'), counted(warnings.length, 'warning')];
  if (incomplete > 0) tally.push(`${counted(incomplete, 'check')} incomplete`);
  return [
    ...troubles,
    ...gaps,
    ...(passed.length > 0 ? [`${paint('green', 'passed:')} ${passed.join(', ')}`] : []),
    '',
    `${name} is ${healthy ? paint('green', 'healthy') : paint('red', 'not healthy')}: ${tally.join(', ')}.`,
  ].join('\n');
}
