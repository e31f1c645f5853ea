import { writeFile } from 'node:fs/promises';
import { PEER_NAME, SERVER_NAME } from '../../catalog/certificate-policy.js';
import { absentMembers } from '../../model/queries.js';
import type { Pause } from '../../model/record.js';
import type { PlanOptions } from '../../operations/options.js';
import { RealWorld } from '../../operations/real-world.js';
import { formatExport } from '../../pki/export.js';
import { checkNoNamesake } from '../../plan/checks/namesakes.js';
import { checkCreated } from '../../plan/checks/ownership.js';
import { serverAuthorities, wantsStoredCa } from '../../plan/tls/authority.js';
import { rotateAuthority, rotateCertificates } from '../../plan/tls/rotate.js';
import { certificatesOf } from '../../report/certificates.js';
import { failure, invalid, refusal } from '../../util/errors.js';
import { DAY } from '../../util/time.js';
import { findCluster, signerFor } from '../access.js';
import { execute } from '../execute.js';
import { expiryCell } from '../expiry.js';
import { absenceError } from '../failure.js';
import { saveFile, writeError } from '../files.js';
import { type Globals, readSpec } from '../globals.js';
import { showListing } from '../listing.js';
import { print, printable, printJson, show, tell, warn } from '../output.js';
import { isPiped } from '../piped.js';
import type { Cell } from '../table.js';

export async function list(globals: Globals): Promise<void> {
  const spec = await readSpec(globals);
  const facts = await RealWorld.use(spec, (world) => world.observeAll());
  checkCreated(spec, facts);
  const listed = certificatesOf(facts);
  const rows = listed.map(({ member, use, id, issuer, notAfter }): Cell[] => [
    member ?? '-',
    use,
    id,
    issuer ?? '-',
    expiryCell(notAfter),
  ]);
  showListing(globals, 'certificates', {
    items: listed,
    head: ['MEMBER', 'USE', 'ID', 'CA', 'EXPIRY'],
    rows,
    absent: absentMembers(facts),
  });
}

export async function issue(
  globals: Globals,
  name: string,
  { out, days }: { out: string; days: number },
): Promise<void> {
  if (!/^\w[\w.@:-]{0,63}$/.test(name) || ['ca', PEER_NAME, SERVER_NAME].includes(name.toLowerCase())) {
    const hint = `Use up to 64 letters, digits and ".@:_-". The names ca, ${PEER_NAME} and ${SERVER_NAME} are taken.`;
    throw invalid('usage', `a certificate cannot be named ${JSON.stringify(name)}`, hint);
  }
  const spec = await readSpec(globals);
  const files = await RealWorld.use(spec, async (world) => {
    const [facts] = await findCluster(spec, world);
    const signer = signerFor(spec, facts, days);
    const { cert, key } = await world.keyring.issue(signer, { commonName: name, names: [], lifetime: days * DAY });
    return {
      cert: await saveFile(out, `${name}.crt`, cert),
      key: await saveFile(out, `${name}.key`, key),
      ca: await saveFile(out, 'ca.crt', world.keyring.bundle(serverAuthorities(facts))),
    };
  });
  if (globals.json) printJson({ name, ...files });
  else print(printable(Object.values(files).join('\n')));
}

export async function rotate(
  globals: Globals,
  { ca, until, allow }: PlanOptions & { ca?: boolean; until?: Pause },
): Promise<void> {
  if (until && !ca) throw invalid('usage', '--until pauses a rotation of the CA', 'Add --ca.');
  await execute(globals, await readSpec(globals), () => (ca ? rotateAuthority(until) : rotateCertificates), { allow });
  if (until && !process.exitCode) {
    tell(
      'Paused. Give clients new certificates with `quorate certs issue`, then finish with `quorate certs rotate --ca`.',
    );
  }
}

export async function exportAuthorities(globals: Globals, file: string): Promise<void> {
  const spec = await readSpec(globals);
  if (!wantsStoredCa(spec) && !spec.kubernetes)
    throw refusal('not-managed', 'this cluster does not use a CA that Quorate keeps', 'A restore needs no export.');
  const piped = isPiped(globals, file);
  const content = await RealWorld.use(spec, async (world) => {
    const facts = await world.observeAll();
    checkNoNamesake(spec, facts);
    const { pki, absent, kubernetes } = facts;
    const [stored, shared] = [wantsStoredCa(spec) ? pki.stored : undefined, kubernetes?.keys];
    if (wantsStoredCa(spec) ? !stored : !shared)
      throw absent[0]
        ? absenceError(absent[0])
        : failure('ca-missing', 'none of the hosts has a CA', 'Run `quorate apply` first.');
    if (stored?.retiring)
      throw refusal('rotating', 'a CA rotation is under way', 'Finish it with `quorate certs rotate --ca` first.');
    return formatExport(spec.name, {
      etcd: stored && world.keyring.signer(stored.signer),
      kubernetes: shared && { ...(await world.kubernetesKeyring.get(shared.id)), footprint: shared.footprint },
    });
  });
  if (piped) process.stdout.write(content);
  // An earlier export may be the only key to an earlier CA.
  else
    await writeFile(file, content, { mode: 0o600, flag: 'wx', flush: true }).catch((error: unknown) => {
      throw writeError(file, error, 'Name a new file in a folder that exists.');
    });
  const encryption = spec.kubernetes?.args.apiServer['encryption-provider-config'];
  if (encryption)
    warn([`Secrets cannot be read after a restore without ${encryption}, which no export holds. Keep a copy.`]);
  if (piped) return;
  if (globals.json) printJson({ file });
  else show(`Wrote ${file}. It holds the CA's key: keep it as safe as the data, and export again after a rotation.`);
}
