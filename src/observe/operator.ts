import { readFile } from 'node:fs/promises';
import type { Pki } from '../model/facts.js';
import { endsChain, expiryOf, keyMatches, parseCertificates } from '../pki/certificate.js';
import type { Keyring } from '../pki/keyring.js';
import type { KeyPairPaths, Spec } from '../spec/types.js';
import { invalid, messageOf } from '../util/errors.js';

/** The CA and the further trusted certificates that the operator keeps beside the file. */
export async function readOperatorPki(
  spec: Spec,
  keyring: Keyring,
): Promise<Pick<Pki, 'supplied' | 'trusted' | 'missingLink'>> {
  const managed = spec.etcd.members
    .flatMap(({ peer, client }) => [peer.tls, client.tls])
    .filter((tls) => tls.type === 'managed');
  const ca = managed.find((tls) => tls.ca)?.ca;
  const trusted: Pki['trusted'] = {};
  for (const path of new Set(managed.flatMap((tls) => tls.trust))) {
    trusted[path] = keyring.addAuthorities(await read(path));
    if (trusted[path].length === 0) throw notPem(path);
  }
  return { ...(ca && (await readAuthority(ca, keyring))), trusted };
}

async function readAuthority(paths: KeyPairPaths, keyring: Keyring): Promise<Pick<Pki, 'supplied' | 'missingLink'>> {
  const pair = { cert: await read(paths.cert), key: await read(paths.key) };
  const [certificate] = parseCertificates(pair.cert);
  if (!certificate) throw notPem(paths.cert);
  if (!certificate.ca) throw invalid('ca-invalid', `${paths.cert} is not a CA`, 'Give a certificate with CA:TRUE.');
  if (expiryOf(certificate) < Date.now()) {
    throw invalid('ca-invalid', `${paths.cert} expired on ${certificate.validTo}`, 'Point tls.ca at a valid CA.');
  }
  if (!keyMatches(certificate, pair.key)) {
    const isFurtherDown = parseCertificates(pair.cert).some((other) => keyMatches(other, pair.key));
    const hint = isFurtherDown
      ? 'Put the signing CA first in that file, and its parents after it.'
      : 'Give its key as unencrypted PEM.';
    throw invalid(
      'ca-invalid',
      `${paths.key} is not the key of ${isFurtherDown ? 'the first certificate in ' : ''}${paths.cert}`,
      hint,
    );
  }
  const supplied = keyring.addSigner(pair);
  const lineage = keyring.lineage(supplied);
  const top = lineage.at(-1) ?? certificate;
  const isBroken = !endsChain(top) && lineage.length < parseCertificates(pair.cert).length;
  return { supplied, missingLink: isBroken ? top.issuer.replaceAll('\n', ', ') : undefined };
}

function read(path: string): Promise<string> {
  return readFile(path, 'utf8').catch((error: unknown) => {
    const hint = 'Restore the file, or correct its path. Quorate makes no new CA in its place.';
    throw invalid('ca-missing', `cannot read ${path}: ${messageOf(error).split(',')[0]}`, hint);
  });
}

function notPem(path: string): Error {
  return invalid('ca-invalid', `${path} holds no certificate`, 'Give a PEM file.');
}
