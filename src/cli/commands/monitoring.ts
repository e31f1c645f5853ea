import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { stringify } from 'yaml';
import { RealWorld } from '../../apply/real-world.js';
import { refusal } from '../../errors.js';
import { dashboardOf } from '../../monitoring/dashboard.js';
import { rulesOf } from '../../monitoring/rules.js';
import { configOf, FILES, type Target, targetsOf } from '../../monitoring/scrape.js';
import type { Facts } from '../../observe/facts.js';
import type { Keyring } from '../../pki/keyring.js';
import { LEAF_LIFETIME } from '../../pki/policy.js';
import { clientSigner, serverAuthorities } from '../../plan/authority.js';
import type { Spec } from '../../spec/types.js';
import { DAY } from '../../time.js';
import { findCluster, signerFor } from '../access.js';
import { saveFile } from '../files.js';
import { type Globals, readSpec } from '../globals.js';
import { print, printable, printJson, warn } from '../output.js';

export async function monitoring(globals: Globals, dir: string): Promise<void> {
  const spec = await readSpec(globals);
  const heading = `# Written by \`quorate monitoring\` for the cluster ${spec.name}, and replaced by its next run.\n`;
  await checkFolder(dir, heading);
  const yaml = (value: object): string => heading + stringify(value, { lineWidth: 0, version: '1.1' });
  const { targets, credentials } = await RealWorld.use(spec, async (world) => {
    const [facts] = await findCluster(spec, world);
    const found = targetsOf(spec, facts);
    return { targets: found, credentials: await credentialsFor(found, { spec, facts, keyring: world.keyring, dir }) };
  });
  const contents = {
    [FILES.config]: yaml(configOf(spec, targets)),
    [FILES.rules]: yaml(rulesOf(spec)),
    [FILES.dashboard]: `${JSON.stringify(dashboardOf(spec), null, 2)}\n`,
    ...credentials,
  };
  const files: string[] = [];
  for (const [name, content] of Object.entries(contents)) files.push(await saveFile(dir, name, content));
  if (globals.json) printJson({ files, targets });
  else print(printable(files.join('\n')));
}

/** /etc/prometheus is an easy folder to name, and its prometheus.yml is somebody's work. */
async function checkFolder(dir: string, heading: string): Promise<void> {
  const config = await readFile(resolve(dir, FILES.config), 'utf8').catch(() => '');
  const supplied = [FILES.ca, FILES.cert, FILES.key];
  const taken = Object.values(FILES).find((name) => !supplied.includes(name) && existsSync(resolve(dir, name)));
  if (taken && !config.startsWith(heading)) {
    const message = `${resolve(dir, taken)} was not written by Quorate for this cluster`;
    throw refusal('folder-taken', message, 'Name a folder of its own.');
  }
}

interface Context {
  spec: Spec;
  facts: Facts;
  keyring: Keyring;
  dir: string;
}

async function credentialsFor(targets: Target[], context: Context): Promise<Record<string, string>> {
  const { spec, facts, keyring, dir } = context;
  const uses = (...kinds: Target['tls'][]): boolean => targets.some(({ tls }) => kinds.includes(tls));
  const askFor = (what: string, ...names: string[]): void => {
    const paths = names.map((name) => resolve(dir, name));
    if (!paths.every(existsSync))
      warn([`Prometheus needs ${what}, which Quorate lacks. Supply ${paths.join(' and ')}.`]);
  };
  if (uses('unverified')) warn(['Scrapes cannot be verified under `tls: auto`. Use `tls: managed`.']);
  if (!uses('verified', 'mutual')) return {};
  const ca = keyring.bundle(serverAuthorities(facts));
  if (!ca) askFor("the CA of the members' certificates", FILES.ca);
  const trust = ca ? { [FILES.ca]: ca } : {};
  if (!uses('mutual')) return trust;
  if (!clientSigner(facts)) {
    askFor('a client certificate that the members accept', FILES.cert, FILES.key);
    return trust;
  }
  // With auth on, a common name is a user. Nobody has this one, so it opens no key.
  const request = { commonName: `prometheus-${randomBytes(6).toString('hex')}`, names: [], lifetime: LEAF_LIFETIME };
  const { cert, key } = await keyring.issue(signerFor(spec, facts, LEAF_LIFETIME / DAY), request);
  return { ...trust, [FILES.cert]: cert, [FILES.key]: key };
}
