import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** By the time that they take. Those that are left out are short, and fill the gaps at the end. */
const LONGEST = [
  'simulation/histories',
  'kubernetes/three-control-planes',
  'kubernetes/one-control-plane',
  'hosts/runtimes',
  'hosts/ssh',
  'cluster/tls',
  'hosts/disasters',
  'cluster/runs',
  'hosts/adopt-containers',
  'cluster/membership',
  'hosts/adopt',
  'hosts/guests',
  'hosts/create',
  'cluster/certs',
  'cluster/upgrade',
  'hosts/apt',
  'hosts/membership',
  'cluster/upkeep',
  'hosts/packages',
  'hosts/init-systems',
  'cluster/rebuild',
  'cluster/auth',
  'package/install',
  'hosts/tls',
  'hosts/chaos',
  'cluster/cli',
  'cluster/adopt',
  'cluster/keys',
  'cluster/image',
  'cluster/doctor',
  'cluster/proxies',
  'hosts/runs',
];

/** Vitest orders the files suite by suite, and knows no durations in a fresh clone. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

function rank({ moduleId }: TestSpecification): number {
  const index = LONGEST.findIndex((name) => moduleId.endsWith(`/test/${name}.test.ts`));
  return index < 0 ? LONGEST.length : index;
}
