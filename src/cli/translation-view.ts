import type { Remark } from '../import/model.js';
import { located } from '../import/remarks.js';
import type { Translation } from '../import/translate/translate.js';
import { advertisedUrl } from '../spec/types.js';
import { print, printJson, warn } from './output.js';

/** The file goes to standard output, and what was not carried over to standard error. */
export function showTranslation({ text, spec, remarks }: Translation, json = false): void {
  warn(remarks.map((remark) => `${located(remark)}${remark.hint ? `. ${remark.hint}` : ''}`));
  if (!json) {
    print(text.trimEnd());
    return;
  }
  const members = spec.etcd.members.map(({ name, host, peer, client, dataDir }) => ({
    name,
    host: host.name,
    peerUrls: [advertisedUrl(peer)],
    clientUrls: [advertisedUrl(client)],
    dataDir,
  }));
  printJson({ yaml: text, version: spec.etcd.version ?? null, members, remarks: remarks.map(remarkJson) });
}

export function remarkJson({ severity, place, message, hint }: Remark): object {
  return { severity, ...place, message, hint };
}
