import { type Cipher, type Encryption, PLAIN, SECRETS } from '../../model/kubernetes/encryption.js';
import { ENCRYPTION_FILE } from '../../model/kubernetes/paths.js';
import { absentControlPlanes, runningControls } from '../../model/kubernetes/queries.js';
import { compactsHistory, ENCRYPTION_CONFIG } from '../../spec/kubernetes/flags.js';
import { CLUSTER } from '../../steps/place.js';
import { union } from '../../util/data.js';
import { refusal } from '../../util/errors.js';
import { type Change, changeOf } from '../goal.js';
import { scrub, whyNotScrub } from '../store/upkeep.js';
import type { KubeContext } from './context.js';

/** Once every server encrypts, the Secrets from before are written again, and etcd drops what they were. */
export function encryptSecrets({ spec, facts, kube }: KubeContext): Change[] {
  const { cluster, secrets } = kube.api?.published ?? {};
  const encrypting = [cluster, ...runningControls(kube).map((control) => control.cluster)].every(
    (own) => own?.encryption === 'written',
  );
  if (!encrypting || absentControlPlanes(kube).length > 0 || secrets === 'encrypted') return [];
  if (secrets === undefined) return changeOf([{ host: CLUSTER, action: 'encrypt-secrets' }]);
  if (whyNotScrub(facts)) return [];
  // An operator who has turned compaction off wants the history.
  const changes = compactsHistory(spec) ? scrub(facts) : [];
  return changes.length > 0 ? changes : changeOf([{ host: CLUSTER, action: 'record-encryption' }]);
}

/** Every API server has to read all that is stored, and all that another writes meanwhile. */
export function checkCiphers({ spec, kube }: KubeContext): void {
  for (const encryption of kube.encryption ?? []) checkResource(encryption, spec.args.apiServer[ENCRYPTION_CONFIG]);
}

function checkResource({ resource, stored, running, wanted }: Encryption, own: string | undefined): void {
  const objects = resource === SECRETS ? 'Secrets' : `the ${resource}`;
  const reads = (ciphers: Cipher[], { name, digest }: Cipher): boolean =>
    ciphers.some((cipher) => cipher.name === name && (!digest || cipher.digest === digest));
  const needed = union(
    stored,
    running.flatMap(([writer]) => writer?.name ?? []),
  ).map((name) => running.flat().find((cipher) => cipher.name === name) ?? { name });
  const lost = needed.find((cipher) => !wanted.every((ciphers) => reads(ciphers, cipher)));
  if (lost) {
    const how = lost.name === PLAIN ? 'in the clear' : `with the key ${lost.name}`;
    const message = `${objects} are stored ${how}, and ${own ?? "Quorate's encryption"} could not read them`;
    const inUse = running.some((ciphers) => reads(ciphers, lost));
    throw refusal('encryption', message, wayOut(resource, lost, own, inUse));
  }
  const early = wanted
    .flatMap((ciphers) => ciphers.slice(0, 1))
    .find((writer) => !running.every((ciphers) => reads(ciphers, writer)));
  if (!own || !early || running.length < 2) return;
  const hint = 'List it second and apply. Then move it to the front, and apply again.';
  throw refusal(
    'encryption',
    `${own} would write ${objects} with ${early.name} while the other API servers cannot read that`,
    hint,
  );
}

function wayOut(resource: string, { name }: Cipher, own: string | undefined, inUse: boolean): string {
  const rewrite = `\`kubectl get ${resource} -A -o json | kubectl replace -f -\``;
  if (name === PLAIN) return `Keep \`identity: {}\` as the last provider until you have run ${rewrite}.`;
  if (resource === SECRETS && name.startsWith('secretbox:quorate-')) {
    if (inUse) return `Copy that provider from ${ENCRYPTION_FILE} on a control plane into your configuration.`;
    return 'Restore with `--certs` and the export of their cluster. If that is lost, so are they: `etcdctl del --prefix /registry/secrets/`.';
  }
  const leave = own ? 'another' : '`identity: {}`';
  return `Keep the key in your configuration. To be rid of it, put ${leave} first, apply, and run ${rewrite}.`;
}
