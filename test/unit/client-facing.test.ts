import { expect, onTestFinished, test, vi } from 'vitest';
import { endpointsOf } from '../../src/plan/components/client-facing.js';
import { specOf } from '../simulation/files.js';
import { look } from '../simulation/look.js';
import { Model } from '../simulation/model.js';

function orderOf(addresses: string[]): string[] {
  const members = [{ name: 'm', host: 'h1' }];
  const spec = specOf({ version: '3.5.32', source: 'release', peer: 'none', client: 'none', options: {}, members });
  const [member] = spec.etcd.members;
  const absent = addresses.map((address) => ({ declared: { ...member, client: { ...member.client, address } } }));
  return endpointsOf({ ...look(new Model(), spec), absent }).map(({ client }) => client.address);
}

// Another order would restart the proxies and API servers that have this one.
test('an address comes before those that begin with it', () => {
  expect(orderOf(['10.0.0.2', '10.0.0.10', '10.0.0.1'])).toEqual(['10.0.0.1', '10.0.0.10', '10.0.0.2']);
});

test("the operator's locale does not reorder the endpoints", () => {
  // Node reads the locale once, as it starts. In Danish, "aa" is the last letter.
  const danish = vi.spyOn(String.prototype, 'localeCompare').mockImplementation(function (other, locale = 'da') {
    return new Intl.Collator(locale).compare(this, other);
  });
  onTestFinished(() => danish.mockRestore());
  expect(orderOf(['berlin', 'aarhus'])).toEqual(['aarhus', 'berlin']);
});
