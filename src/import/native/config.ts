import { findOption } from '../../catalog/options/check.js';
import { isValueMap, type Tree } from '../../spec/tree.js';
import { quoted } from '../../util/words.js';
import { isEtcdFlag } from '../flags.js';
import type { InputFile } from '../input.js';
import type { Flags, Remark } from '../model.js';
import { error, fatal, warning } from '../remarks.js';
import { entriesOf, readYaml, remarkOf, topKeys } from '../yaml.js';

/** The sections that hold the TLS flags, with the prefix that their keys have as flags. */
const SECTIONS = new Map([
  ['client-transport-security', ''],
  ['peer-transport-security', 'peer-'],
]);
const TLS_FLAG = /^(peer-)?((cert|key|ca|trusted-ca)-file|client-cert-auth|auto-tls)$/;
const RENAMED = new Map([
  ['allowed-hostname', 'client-cert-allowed-hostname'],
  ['peer-allowed-hostname', 'peer-cert-allowed-hostname'],
  ['peer-allowed-cn', 'peer-cert-allowed-cn'],
]);

export function isConfig(file: InputFile): boolean {
  return topKeys(file).some((key) => SECTIONS.has(key) || (key.includes('-') && isEtcdFlag(key)));
}

/** `etcd.conf.yml`, as flags. */
export function flagsOfConfig(file: InputFile, remarks: Remark[] = []): Flags {
  const { tree, flaws } = readYaml(file);
  remarks.push(...flaws.map((flaw) => remarkOf(file, flaw)));
  if (tree.value !== null && !isValueMap(tree.value))
    throw fatal(file.placeAt(tree.valueOffset), 'the file is not a map of settings', 'Write one `flag: value` a line.');
  const flags: Flags = new Map();
  const set = (flag: string, { value, keyOffset }: Tree): void => {
    const place = file.placeAt(keyOffset);
    const items = [value ?? []].flat();
    if (items.every((item) => typeof item === 'string'))
      flags.set(flag, { value: asFlagValue(flag, items.join()), place });
    else if (isEtcdFlag(flag))
      remarks.push(error(place, `${flag} is neither a value nor a list`, 'Quote a value that starts with {.'));
    else remarks.push(warning(place, `${quoted(flag)} is dropped: etcd has no such setting`));
  };
  for (const [key, child] of entriesOf(tree)) {
    const prefix = SECTIONS.get(key);
    if (prefix !== undefined)
      for (const [name, inner] of entriesOf(child)) set(RENAMED.get(prefix + name) ?? prefix + name, inner);
    else if (!TLS_FLAG.test(key)) set(key, child);
    else
      remarks.push(
        warning(
          file.placeAt(child.keyOffset),
          `${key} is dropped: etcd reads it only under a transport-security section`,
        ),
      );
  }
  return flags;
}

/** In this file, and only here, a duration is a count of nanoseconds. */
function asFlagValue(flag: string, text: string): string {
  if (findOption(flag)?.type.kind !== 'duration' || !/^[1-9]\d*$/.test(text)) return text;
  return text.endsWith('000000000')
    ? `${text.slice(0, -9)}s`
    : text.endsWith('000000')
      ? `${text.slice(0, -6)}ms`
      : `${text}ns`;
}
