import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { failure } from '../../util/errors.js';
import type { Bundle, Report } from './bundle.js';
import { headOf } from './files.js';
import { shown } from './location.js';
import { transfer } from './transfer.js';

const MAX_ARCHIVE_BYTES = 512 * 2 ** 20;
const MAX_LIST_BYTES = 2 ** 20;

const USE_ARCHIVE = 'use source: { type: archive, url: …, sha256: … } with a checksum that you trust';

/** Brings a bundle's archive into `folder`, and returns its path once the checksum is right. */
export async function fetchVerified({ archive, checksum }: Bundle, folder: string, report: Report): Promise<string> {
  const stated = typeof checksum === 'string';
  const expected = stated ? checksum : await listedChecksum(checksum, archive, folder, report);
  const to = join(folder, 'archive');
  const missingHint = stated ? 'Check source.url.' : 'Check etcd.version, and that the mirror holds this archive.';
  report(`${archive.protocol === 'file:' ? 'reading' : 'downloading'} ${shown(archive)}`);
  const actual = await transfer({ from: archive, to, maxBytes: MAX_ARCHIVE_BYTES, report, missingHint });
  if (actual === expected) return to;
  await refuseWebPage(to, archive);
  throw failure(
    'checksum-mismatch',
    `${shown(archive)} has the SHA-256 checksum ${actual}, but ${stated ? 'source.sha256' : 'SHA256SUMS'} says ${expected}`,
    `The archive is cut short, damaged or altered. Replace it${stated ? ', or correct source.sha256' : ', or use another mirror'}.`,
  );
}

async function listedChecksum(list: URL, archive: URL, folder: string, report: Report): Promise<string> {
  const to = join(folder, 'SHA256SUMS');
  const missingHint = `Check etcd.version and source.mirror. Some old releases have no SHA256SUMS: for those, ${USE_ARCHIVE}.`;
  await transfer({ from: list, to, maxBytes: MAX_LIST_BYTES, report, missingHint });
  const name = posix.basename(archive.pathname);
  for (const line of (await readFile(to, 'utf8')).split('\n')) {
    const [, sha256, path = ''] = /^([0-9a-f]{64})\s+\*?(.+)$/i.exec(line.trim()) ?? [];
    if (sha256 && posix.basename(path) === name) return sha256.toLowerCase();
  }
  await refuseWebPage(to, list);
  throw failure(
    'checksum-missing',
    `${shown(list)} has no checksum for ${name}`,
    `This release may have no build for the host's processor. If you have one, ${USE_ARCHIVE}.`,
  );
}

async function refuseWebPage(path: string, from: URL): Promise<void> {
  if (!/^\s*<(!doctype|html|head|body|\?xml)/i.test((await headOf(path)).toString())) return;
  throw failure(
    'download-not-a-file',
    `${shown(from)} gave an HTML page instead of the file, so the checksum cannot match`,
    'A login page or an error page is in the way. Open the URL in a browser, and check the mirror and any proxy.',
  );
}
