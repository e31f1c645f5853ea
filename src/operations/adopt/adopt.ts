import { HostPool } from '../../host/pool.js';
import { translate } from '../../import/translate/translate.js';
import type { Warn } from '../options.js';
import { reportTranslation, type TranslatedFile } from '../translation.js';
import { discover, type Search } from './discover.js';
import { findingsOf } from './findings.js';

/** The file for a running cluster. Changes nothing. */
export async function describeRunningCluster(
  { name, ...search }: Search & { name?: string },
  warn: Warn,
): Promise<TranslatedFile> {
  const pool = new HostPool();
  try {
    const findings = await findingsOf(await discover(pool, search));
    return reportTranslation(translate({ ...findings, name }, { from: search.hosts.map((host) => host.name) }), warn);
  } finally {
    await pool.close();
  }
}
