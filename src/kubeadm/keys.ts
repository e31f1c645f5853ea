import { createPrivateKey, generateKeyPair, hkdfSync } from 'node:crypto';
import { promisify } from 'node:util';
import type { SharedKeys } from '../model/kubernetes/record.js';
import { NEW_CA } from '../model/settings.js';
import { idOf, keyMatches, parseCertificates } from '../pki/certificate.js';
import { failure } from '../util/errors.js';

/** The shared keys that a run has come across. Facts and steps hold only the ID of the CA. */
export class KubernetesKeyring {
  private readonly known = new Map<string, SharedKeys>();
  private created: Promise<SharedKeys> | undefined;

  /** Gives nothing for keys that are damaged. */
  add({ ca, frontProxy, serviceAccount }: Partial<SharedKeys>): string | undefined {
    const [certificate] = parseCertificates(String(ca?.cert));
    if (
      !ca ||
      !certificate ||
      !keyMatches(certificate, ca.key) ||
      !frontProxy?.cert ||
      !frontProxy.key ||
      !serviceAccount
    )
      return undefined;
    this.known.set(idOf(certificate), { ca, frontProxy, serviceAccount });
    return idOf(certificate);
  }

  /** `NEW_CA` gives one new set a run, however many hosts are to store it. */
  async get(id: string | undefined): Promise<SharedKeys> {
    if (id === NEW_CA) this.created ??= createKeys();
    const keys = id === NEW_CA ? await this.created : this.known.get(id ?? '');
    if (keys) return keys;
    throw failure(
      'ca-missing',
      "Kubernetes' CA is on no host that was reached",
      'Restore it with `quorate snapshot restore --certs`.',
    );
  }
}

/**
 * A further key, for one purpose. It follows from the service account key, so that every copy and export of the shared
 * keys holds it, whenever that was made. Stored Secrets depend on this derivation: it must never change.
 */
export function deriveKey({ serviceAccount }: SharedKeys, purpose: 'secrets' | 'digests'): Buffer {
  const material = createPrivateKey(serviceAccount).export({ type: 'pkcs8', format: 'der' });
  return Buffer.from(hkdfSync('sha256', material, 'quorate', purpose, 32));
}

async function createKeys(): Promise<SharedKeys> {
  const { createAuthority } = await import('../pki/issue.js');
  const [ca, frontProxy, { privateKey }] = await Promise.all([
    createAuthority('kubernetes'),
    createAuthority('front-proxy-ca'),
    // Cloud providers that trust a cluster's tokens take RSA only.
    promisify(generateKeyPair)('rsa', { modulusLength: 2048 }),
  ]);
  return { ca, frontProxy, serviceAccount: String(privateKey.export({ type: 'pkcs8', format: 'pem' })) };
}
