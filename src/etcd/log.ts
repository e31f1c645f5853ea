const FATAL = [
  /flag provided but not defined|invalid (boolean )?value .* for (flag )?-/,
  // Go's own line about a panic comes after etcd's, and lacks its fields.
  /"level":"(fatal|panic)"|\t(fatal|panic)\t| C \| /,
  /^panic: |^fatal error: /,
  // This names the path. systemd's next line names only the program.
  /Failed to set up mount namespacing/,
  /failed to (verify flags|start etcd)|error verifying flags|Failed (at step|to execute|to locate)|: not found$/,
  // A container engine that could not start it.
  /^(docker: )?Error(:| response from daemon:) /,
  /"level":"error"|\terror\t| E \| /,
  /("level":"warn"|\twarn\t).*"error"| W \| /,
];

/** What systemd says after any exit, whatever the cause. */
const AFTERMATH = /^\S+\.service: (Failed with result|Scheduled restart|Consumed|Deactivated)|^(Started|Stopped) /;

/** The fields that say where a line was written, and nothing of why. */
const INCIDENTAL = /^(level|ts|caller|logger|stacktrace|errorVerbose|local-member-id|round-tripper-name)$/;
const SHUTDOWN_LINES = 6;
const LONGEST = { field: 200, reason: 800 };

const DAMAGE =
  /corrupt|crc mismatch|tocommit\(|invalid database|checksum (error|mismatch)|failed to (find database snapshot|recover v3 backend)|snapshot file doesn't exist|wal(pb)?: (file not found|snapshot (not found|mismatch)|max entry size|slice bounds|conflicting metadata)|(read|open|repair) wal\b.*unexpected EOF|\bpage \d+|page expected to be|invalid (freelist )?page|freepages: |file size too small/i;
/** etcd reports these under the same headings as damage. */
const HOST_FAULT =
  /permission denied|operation not permitted|no space left|quota exceeded|read-only file system|too many open files|cannot allocate memory|already locked/i;

/** Why etcd did not start or serve, in its own words: the gravest kind of line in its log, and the last of that kind. */
export function reasonFromLog(log: string): string | undefined {
  const entries = log.split('\n').filter((line) => line.trim());
  const grave = FATAL.map((pattern) => entries.findLast((line) => pattern.test(line))).find(Boolean);
  const line = grave ?? entries.findLast((entry) => !AFTERMATH.test(entry)) ?? entries.at(-1);
  if (line === undefined) return undefined;
  const [reason, earlier] = [readable(line), errorBefore(line, entries)];
  const whole = earlier && !reason.includes(earlier) ? `${reason}; before that: ${earlier}` : reason;
  return whole.slice(0, LONGEST.reason);
}

/** etcd may log the cause as an error, shut down, and then die of a vaguer one. */
function errorBefore(line: string, entries: string[]): string | undefined {
  if (!line.includes('"level":"fatal"')) return undefined;
  const at = entries.lastIndexOf(line);
  const found = entries
    .slice(Math.max(0, at - SHUTDOWN_LINES), at)
    .findLast((entry) => entry.includes('"level":"error"'));
  return found && readable(found);
}

/** Whether a reason says that the member's files are damaged. The names of options do not count. */
export function tellsOfDamage(reason: string): boolean {
  return DAMAGE.test(reason.replace(/[\w-]*corrupt[-_]check[\w-]*/gi, '')) && !HOST_FAULT.test(reason);
}

function readable(line: string): string {
  try {
    const { msg, error, ...rest }: Record<string, unknown> = JSON.parse(line);
    // 3.5 files many unrelated failures under this message.
    const said = [msg !== 'discovery failed' && msg, error].filter(Boolean).map(textOf).join(': ');
    if (!said) return line;
    const fields = Object.entries(rest)
      .map(([name, value]) => ({ name, text: textOf(value) }))
      .filter(({ name, text }) => !INCIDENTAL.test(name) && text !== '')
      .map(({ name, text }) => `${name}: ${text.slice(0, LONGEST.field)}`);
    return fields.length > 0 ? `${said} (${fields.join(', ')})` : said;
  } catch {
    return line.replace(/^[\d-]+ [\d:.]+ \w \| |^\d{4}-\S+\t\w+\t\S+\.go:\d+\t/, '').replaceAll('\t', ' ');
  }
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}
