import { expect, test } from 'vitest';
import { HAS_V33, VERSIONS } from '../support/builds.js';
import { stepsOf } from '../support/live.js';
import { concatenate } from '../support/openssl.js';
import { securedCluster, statusOf } from '../support/secured.js';
import { memberName } from '../support/spec.js';
import { startWriter } from '../support/writer.js';

/** Members with a certificate each, and a client with one from the same CA. */
async function suppliedCluster() {
  const cluster = await securedCluster();
  const { workspace, make, address } = cluster;
  const ca = await make('ca');
  const client = await make('client', ca);
  const tlsOf: Record<number, object> = {};
  const pairOf = (name: string) => ({ cert: workspace.path(`${name}.crt`), key: workspace.path(`${name}.key`) });

  /** Puts a new certificate in the place of the member's. */
  async function supply(i: number, commonName: string, more: string[] = [], stem = memberName(i)) {
    const fresh = await cluster.files('fresh', ca, { commonName, names: ['127.0.0.1', address(i), ...more] });
    const own = pairOf(stem);
    concatenate(own.key, fresh.key);
    concatenate(own.cert, fresh.cert);
    tlsOf[i] = { ...fresh, ...own };
  }

  function write(numbers: number[], version: string) {
    const file = cluster.spec(numbers, { version });
    for (const i of numbers) Object.assign(file.etcd.members[memberName(i)], { tls: tlsOf[i] });
    workspace.write(file);
  }

  async function converge(numbers: number[], version: string, ...flags: string[]) {
    write(numbers, version);
    const result = await workspace.ok('apply', '--yes', '--json', '--allow', 'remove', ...flags);
    await workspace.ok('plan', '--check');
    await cluster.expectHealthy(numbers.length);
    return result;
  }

  /** The members whose peer ports answer this certificate. */
  async function opens(numbers: number[], pair = client) {
    const ask = (i: number) => statusOf(`https://${address(i)}:${cluster.peerPort}/members`, pair);
    const statuses = await Promise.all(numbers.map(ask));
    return numbers.filter((_, at) => statuses[at] === 200);
  }

  return { ...cluster, client, supply, write, converge, opens, pairOf: (i: number) => pairOf(memberName(i)) };
}

test('supplied certificates open the peer port to the members alone, through every change of members', async () => {
  const { supply, converge, opens, pairOf, workspace, address, ...cluster } = await suppliedCluster();
  const { v34, v35 } = VERSIONS;
  for (const i of [1, 2, 3, 4, 5]) await supply(i, memberName(i));
  // 3.4 takes no list, and these certificates share no name.
  await converge([1, 2, 3], v34);
  expect(await opens([1, 2, 3])).toEqual([1, 2, 3]);
  const writer = await startWriter(cluster.anyScheme(5));

  expect(stepsOf(await converge([1, 2, 3], v35), 'restart')).toHaveLength(3);
  expect([await opens([1, 2, 3]), await opens([1, 2, 3], pairOf(1))]).toEqual([[], [1, 2, 3]]);
  expect(await cluster.admits(cluster.client)).toBe(true);

  for (const i of [1, 2, 3]) await supply(i, `renewed-${i}`);
  expect((await converge([1, 2, 3], v35)).json.steps).toEqual([]);
  await workspace.ok('restart', 'etcd02', '--yes');

  const replaced = await converge([1, 2, 4], v35);
  expect(replaced.stderr).not.toContain('will pause');
  expect([await opens([1, 2, 4]), await opens([1, 2, 4], pairOf(3))]).toEqual([[], []]);

  // The two that outlive a dead member have to restart before its successor can reach them.
  await workspace.ok('stop', 'etcd04', '--yes');
  const succeeded = await converge([1, 2, 5], v35);
  expect(succeeded.stderr).toContain('will pause');
  expect(stepsOf(succeeded, 'restart').sort()).toEqual(['restart etcd01', 'restart etcd02']);
  expect([await opens([1, 2, 5]), await opens([1, 2, 5], pairOf(4))]).toEqual([[], []]);

  expect(stepsOf(await converge([1, 2], v35), 'restart')).toEqual([]);
  await writer.verify();
});

test('an older etcd asks for the name that the members share, and follows a renewal that changes it', async () => {
  const { supply, write, converge, opens, pairOf, workspace, ...cluster } = await suppliedCluster();
  const [all, { v34 }] = [[1, 2, 3], VERSIONS];
  for (const i of all) await supply(i, 'peers', ['peers.example']);
  await converge([1], v34);
  expect(await opens([1])).toEqual([]);
  await converge(all, v34);
  expect(await opens(all)).toEqual([]);
  const writer = await startWriter(cluster.anyScheme());

  // The renewed member can restart only once the others accept it.
  await supply(2, 'etcd02', ['peers.example']);
  const followed = await converge(all, v34);
  expect(stepsOf(followed, 'restart').slice(2)).toEqual(['restart etcd02']);
  expect(followed.json.warnings.join()).toContain('The peer certificate of etcd02 lacks the name');
  expect(await opens(all)).toEqual([]);

  // Two that refuse each other have to restart together, since either may lead.
  for (const i of [2, 3]) await supply(i, 'others');
  write(all, v34);
  const pids = await cluster.pids();
  expect(await workspace.quorate('apply', '--yes', '--json')).toMatchObject({
    code: 3,
    json: { error: { hint: expect.stringContaining('--allow outage') } },
  });
  expect(await cluster.pids()).toEqual(pids);
  await converge(all, v34, '--allow', 'outage');
  await supply(1, 'others');
  await converge(all, v34);
  expect([await opens(all), await opens(all, pairOf(1))]).toEqual([[], all]);

  // At new paths, the members meet the new name before anybody shows it.
  for (const i of all) await supply(i, 'moved', [], `moved-${i}`);
  await converge(all, v34);
  expect([await opens(all), await opens(all, pairOf(1))]).toEqual([[], []]);
  await writer.verify();
});

test('a v2 proxy is admitted before it starts, since it asks the peer port for the members', async () => {
  const { workspace, make, files, spec, address, clientPort } = await securedCluster();
  const ca = await make('ca');
  const [tls, own] = [await files('member', ca), await files('edge', ca, { names: ['127.0.0.1', address(9)] })];
  for (const proxies of [{}, { edge: { host: 'localhost', address: address(9), mode: 'v2', tls: own } }]) {
    workspace.write(spec(1, { tls, proxies, options: { 'enable-v2': true } }));
    await workspace.ok('apply', '--yes');
  }
  await workspace.ok('plan', '--check');
  expect(await statusOf(`https://${address(9)}:${clientPort}/v2/keys/`, await make('client', ca))).toBe(200);
});

test.skipIf(!HAS_V33)('3.3 asks for a common name', async () => {
  const { supply, converge, opens, pairOf } = await suppliedCluster();
  await supply(1, 'peers');
  await converge([1], VERSIONS.v33);
  expect([await opens([1]), await opens([1], pairOf(1))]).toEqual([[], [1]]);
});
