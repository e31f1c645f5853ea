// What must hold after every round, as etcdctl and the hosts' process tables show it.
import { expect } from 'vitest';
import { until } from '../support/until.js';
import { type Shape, schemeOf } from './shape.js';
import { type Site, SUPPLIED } from './site.js';

interface Status {
  header: { cluster_id: string; revision: number };
  version: string;
}

async function statusesOf(site: Site, shape: Shape): Promise<Status[]> {
  return (await site.etcdctl(shape, 'endpoint', 'status')).map((each: { Status: Status }) => each.Status);
}

export async function clusterIdsOf(site: Site, shape: Shape): Promise<string[]> {
  return [...new Set((await statusesOf(site, shape)).map(({ header }) => header.cluster_id))];
}

export async function checkOneCluster(site: Site, shape: Shape, id: string) {
  expect(await clusterIdsOf(site, shape), 'cluster IDs').toEqual([id]);
}

export async function checkEqualData(site: Site, shape: Shape) {
  const revisions = async () => (await statusesOf(site, shape)).map(({ header }) => header.revision);
  const revision = Math.max(...(await revisions()));
  await until(`every member to reach revision ${revision}`, async () => Math.min(...(await revisions())) >= revision);
  const answers: { HashKV: { hash: number } }[] = await site.etcdctl(shape, 'endpoint', 'hashkv', `--rev=${revision}`);
  const hashes = answers.map(({ HashKV }) => HashKV.hash);
  expect(hashes, 'data hashes').toEqual(shape.hosts.map(() => hashes[0]));
}

export async function checkAsInFile(site: Site, shape: Shape) {
  const { lab } = site;
  const { members } = await site.etcdctl(shape, 'member', 'list');
  const listed = members.map((each: Record<string, unknown>) => `${each.name} ${each.peerURLs} ${!each.isLearner}`);
  const voter = (i: number) => `${lab.name(i)} ${schemeOf(shape.peerTls)}://${lab.address(i)}:${shape.peerPort} true`;
  expect(listed.sort(), 'members').toEqual(shape.hosts.map(voter));

  const versions = (await statusesOf(site, shape)).map(({ version }) => version);
  expect(versions, 'versions').toEqual(shape.hosts.map(() => shape.version));
  for (const found of await Promise.all(shape.hosts.map((i) => runningOn(site, i)))) {
    expect(shape, 'what a member runs with').toMatchObject(found);
  }
}

async function runningOn({ lab }: Site, host: number) {
  const text = await lab.on(host, `cd /proc/$(pgrep -x etcd); cat cmdline environ | tr '\\0' '\\n'`);
  const tlsOf = (prefix: string) => {
    const cert = new RegExp(`^--${prefix}cert-file=(.*)`, 'm').exec(text)?.[1];
    if (cert) return cert === SUPPLIED.cert ? 'files' : 'managed';
    return text.includes(`--${prefix}auto-tls`) ? 'auto' : 'none';
  };
  return {
    runtime: /^QUORATE_CONTAINER=(\w+)/m.exec(text)?.[1] ?? 'systemd',
    clientTls: tlsOf(''),
    peerTls: tlsOf('peer-'),
    dataDir: /^--data-dir=(.*)/m.exec(text)?.[1],
    snapshotCount: Number(/^--snapshot-count=(\d+)/m.exec(text)?.[1]),
  };
}
