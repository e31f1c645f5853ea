import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { RealWorld } from '../../apply/real-world.js';
import { urlOf } from '../../etcd/settings.js';
import { xdgHome } from '../../host/layout.js';
import { quote } from '../../host/shell.js';
import type { Facts, Node } from '../../observe/facts.js';
import { serverAuthorities } from '../../plan/authority.js';
import { apiVariable, exportsOf, TLS_VARIABLES, UNVERIFIED } from '../../plan/profile.js';
import { absentMembers, machineOf, votingNodes } from '../../plan/view.js';
import { advertisedUrl } from '../../spec/address.js';
import type { Spec } from '../../spec/types.js';
import { findCluster } from '../access.js';
import { saveFile } from '../files.js';
import { type Globals, readSpec } from '../globals.js';
import { print, printJson } from '../output.js';

export async function env(globals: Globals): Promise<void> {
  const spec = await readSpec(globals);
  const { variables, tools } = await RealWorld.use(spec, async (world) => {
    const [facts, model] = await findCluster(spec, world);
    return { variables: await variablesFor(spec, world, facts, model), tools: localTools(facts) };
  });
  if (globals.json) return printJson(variables);
  const stale = TLS_VARIABLES.filter((name) => name in process.env && !(name in variables));
  if (stale.length > 0) print(`unset ${stale.join(' ')}`);
  for (const line of exportsOf(variables)) print(line);
  if (tools) print(`export PATH=${quote(tools)}:"$PATH"`);
}

async function variablesFor(spec: Spec, world: RealWorld, facts: Facts, model: Node): Promise<Record<string, string>> {
  const { settings } = model;
  if (!settings) return {};
  const urls = [
    ...votingNodes(facts).flatMap((node) => (node.settings ? [urlOf(node.settings.client)] : [])),
    ...absentMembers(facts).flatMap(({ declared }) => (declared ? [advertisedUrl(declared.client)] : [])),
  ];
  // etcdctl speaks one scheme to all its endpoints.
  const variables = {
    ...apiVariable(settings.version),
    ETCDCTL_ENDPOINTS: urls.filter((url) => url.startsWith('https:') === settings.client.secure).join(','),
  };
  if (!settings.client.secure) return variables;
  if (settings.client.tls.mode === 'auto') {
    return { ...variables, ...UNVERIFIED };
  }
  const { cert, key } = (await world.observer.endpoint(model, machineOf(facts, model), settings)).credentials;
  const folder = join(xdgHome('DATA'), 'quorate', 'env', `${spec.name}-${facts.cluster?.id}`);
  return {
    ...variables,
    ETCDCTL_CACERT: await saveFile(folder, 'ca.crt', world.keyring.bundle(serverAuthorities(facts))),
    ...(cert &&
      key && {
        ETCDCTL_CERT: await saveFile(folder, 'admin.crt', onlyCertificates(cert)),
        ETCDCTL_KEY: await saveFile(folder, 'admin.key', onlyKey(key)),
      }),
  };
}

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+-----END [A-Z ]*PRIVATE KEY-----\r?\n?/;
const onlyKey = (pem: string): string => PRIVATE_KEY.exec(pem)?.[0] ?? pem;
const onlyCertificates = (pem: string): string => pem.replace(PRIVATE_KEY, '');

/** The folder of a local member's etcdctl, where the operator has none. */
function localTools(facts: Facts): string | undefined {
  const etcdctl = facts.nodes.find(({ host, declared }) => host === 'localhost' && declared?.offer.installed)?.declared
    ?.offer.etcdctl;
  const onPath = (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, 'etcdctl')));
  return etcdctl && !onPath ? dirname(etcdctl) : undefined;
}
