import type { Remark } from '../import/model.js';
import { located } from '../import/remarks.js';
import type { Translation } from '../import/translate/translate.js';
import { advertisedUrl } from '../spec/types.js';
import type { Warn } from './options.js';

export type ListedRemark = Omit<Remark, 'place'> & Remark['place'];

/** A cluster file that was written from another tool's configuration, or from a running cluster. */
export interface TranslatedFile {
  yaml: string;
  version: string | null;
  members: { name: string; host: string; peerUrls: string[]; clientUrls: string[]; dataDir: string }[];
  remarks: ListedRemark[];
}

/** Warns of what was not carried over. */
export function reportTranslation({ text, spec, remarks }: Translation, warn: Warn): TranslatedFile {
  warn(remarks.map((remark) => `${located(remark)}${remark.hint ? `. ${remark.hint}` : ''}`));
  const members = spec.etcd.members.map(({ name, host, peer, client, dataDir }) => ({
    name,
    host: host.name,
    peerUrls: [advertisedUrl(peer)],
    clientUrls: [advertisedUrl(client)],
    dataDir,
  }));
  return { yaml: text, version: spec.etcd.version ?? null, members, remarks: remarks.map(listedRemark) };
}

export function listedRemark({ severity, place, message, hint }: Remark): ListedRemark {
  return { severity, ...place, message, hint };
}
