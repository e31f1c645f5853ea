// What the first release left on its hosts, for a clone that lacks that commit. The keys in it guard nothing.
import 'reflect-metadata';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { PemConverter, X509Certificate, X509CertificateGenerator } from '@peculiar/x509';
import { VERSIONS } from './builds.js';
import type { Lab } from './lab.js';
import type { Workspace } from './workspace.js';

export const MEMBERS = [1, 2, 3];
export const CLIENT = 4;
/** In the workspace: what `snapshot save` and `certs export` wrote. */
export const [SNAPSHOT, EXPORT] = ['saved.db', 'certs.json'];

const FOLDER = join(import.meta.dirname, '../fixtures/first-release');
const FILES =
  '/etc/quorate /var/lib/quorate /etc/profile.d/quorate* /etc/systemd/system/etcd.service /etc/systemd/system/quorate*';
const DATA_DIR = '/var/lib/etcd/test';
const BINARIES = `/opt/quorate/test/etcd-v${VERSIONS.v35}`;

interface SavedFile {
  path: string;
  mode: string;
  group: string;
  content: string;
}

export async function saveCluster(lab: Lab, workspace: Workspace) {
  mkdirSync(FOLDER, { recursive: true });
  for (const i of [...MEMBERS, CLIENT]) {
    const listing = await lab.on(i, `find ${FILES} -type f ! -name started -printf '%p %m %g\\n' 2>/dev/null | sort`);
    const files: SavedFile[] = [];
    for (const [path = '', mode = '', group = ''] of listing
      .trim()
      .split('\n')
      .map((line) => line.split(' ')))
      files.push({ path, mode, group, content: await lab.on(i, `cat ${path}`) });
    writeFileSync(join(FOLDER, `host${i}.json`), `${JSON.stringify(files, null, 2)}\n`);
  }
  writeFileSync(join(FOLDER, `${SNAPSHOT}.gz`), gzipSync(readFileSync(workspace.path(SNAPSHOT))));
  writeFileSync(join(FOLDER, EXPORT), readFileSync(workspace.path(EXPORT)));
}

/** Puts it on bare hosts and starts it. Only etcd's IDs and the certificates' dates are new. */
export async function reviveCluster(lab: Lab, workspace: Workspace) {
  const snapshot = gunzipSync(readFileSync(join(FOLDER, `${SNAPSHOT}.gz`)));
  workspace.write(snapshot, SNAPSHOT);
  workspace.write(readFileSync(join(FOLDER, EXPORT)), EXPORT);
  const { signer } = recordOf(1, 'authority.json');
  await Promise.all(MEMBERS.map((i) => lab.on(i, 'useradd --system --user-group etcd')));
  for (const i of [...MEMBERS, CLIENT]) {
    await lab.on(i, `mkdir -p ${BINARIES}; cp /share/bin/${VERSIONS.v35}/etcd* ${BINARIES}`);
    for (const { path, mode, group, content } of filesOf(i)) {
      const isLeaf = path.endsWith('.pem') && content.includes('PRIVATE KEY');
      const write = `mkdir -p "$(dirname ${path})"; cat >${path}; chgrp ${group} ${path}; chmod ${mode} ${path}`;
      await lab.on(i, write, isLeaf ? await renewed(content, signer.key) : content);
    }
    await lab.on(i, 'chmod 700 /var/lib/quorate/test');
  }
  await Promise.all(MEMBERS.map((i) => startMember(lab, i, snapshot)));
  await updateIds(lab);
}

/** The same certificate and key, for two years from today. */
async function renewed(pair: string, authorityKey: string): Promise<string> {
  const certificate = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/;
  const { subjectName, issuerName, publicKey, extensions } = new X509Certificate(certificate.exec(pair)?.[0] ?? '');
  const signingAlgorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const key = PemConverter.decodeFirst(authorityKey);
  const fresh = await X509CertificateGenerator.create({
    subject: subjectName,
    issuer: issuerName,
    publicKey,
    extensions,
    notAfter: new Date(Date.now() + 730 * 86_400_000),
    signingAlgorithm,
    signingKey: await crypto.subtle.importKey('pkcs8', key, signingAlgorithm, false, ['sign']),
  });
  return pair.replace(certificate, fresh.toString('pem'));
}

function filesOf(i: number): SavedFile[] {
  return JSON.parse(readFileSync(join(FOLDER, `host${i}.json`), 'utf8'));
}

function recordOf(i: number, pathPart: string) {
  return JSON.parse(filesOf(i).find(({ path }) => path.includes(pathPart))?.content ?? '');
}

function startMember(lab: Lab, i: number, snapshot: Buffer) {
  const peerUrl = (each: number) => `https://${lab.address(each)}:2380`;
  const cluster = MEMBERS.map((each) => `${lab.name(each)}=${peerUrl(each)}`).join();
  const script = `base64 -d >/tmp/saved.db
${BINARIES}/etcdutl snapshot restore /tmp/saved.db --data-dir ${DATA_DIR} --name ${lab.name(i)} \\
  --initial-cluster ${cluster} --initial-advertise-peer-urls ${peerUrl(i)}
chmod 755 /var/lib/etcd; chown -R etcd: ${DATA_DIR}
systemctl daemon-reload; systemctl enable --now etcd quorate-backup-test-${lab.name(i)}.timer`;
  return lab.on(i, script, snapshot.toString('base64'));
}

/** A restore gives the cluster and its members new IDs. */
async function updateIds(lab: Lab) {
  const etcdctl = `. /etc/profile.d/quorate-test.sh; etcdctl --dial-timeout=30s --command-timeout=30s`;
  const { header, members } = JSON.parse(await lab.on(CLIENT, `${etcdctl} member list -w json --hex`));
  const swaps = MEMBERS.flatMap((i) => {
    const { clusterId, memberId } = recordOf(i, '/members/');
    const member = members.find(({ peerURLs }: { peerURLs: string[] }) => peerURLs[0]?.includes(lab.address(i)));
    return [`s/${clusterId}/${header.cluster_id}/g`, `s/${memberId}/${member.ID}/g`];
  });
  const script = `find /var/lib/quorate -name '*.json' -exec sed -i '${swaps.join(';')}' {} +`;
  for (const i of [...MEMBERS, CLIENT]) await lab.on(i, script);
}
