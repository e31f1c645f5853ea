import { existsSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { ADMIN_NAME, OPERATOR_LIFETIME } from '../catalog/certificate-policy.js';
import type { Facts, MemberInstance } from '../model/facts.js';
import { absentMembers, votingNodes } from '../model/queries.js';
import { issuedPair, pairOf, urlOf } from '../model/settings.js';
import { checkAuthority, clientSigner, serverAuthorities, signers } from '../plan/tls/authority.js';
import { apiVariable, exportsOf, TLS_VARIABLES, UNVERIFIED } from '../render/profile.js';
import { advertisedUrl, type KeyPairPaths, type Spec } from '../spec/types.js';
import { refusal } from '../util/errors.js';
import { quote } from '../util/shell.js';
import { xdgHome } from '../util/xdg.js';
import { checkUnexpired, findCluster } from './access.js';
import { saveCopiedPair, saveIssuedPair, sweepPairs } from './admin-pair.js';
import { saveFiles } from './files.js';
import type { Warn } from './options.js';
import { RealWorld } from './real-world.js';

export interface ClientEnvironment {
  variables: Record<string, string>;
  /** What a shell runs to set them, and to drop those of another cluster. */
  commands: string[];
}

/** What makes etcdctl work in a shell that has the variables `shell`. Saves the certificates that it names. */
export function clientEnvironment(spec: Spec, shell: NodeJS.ProcessEnv, warn: Warn): Promise<ClientEnvironment> {
  return RealWorld.use(spec, async (world) => {
    const [facts, model] = await findCluster(spec, world, warn);
    const variables = await variablesFor(spec, world, facts, model);
    const stale = TLS_VARIABLES.filter((name) => name in shell && !(name in variables));
    const tools = localTools(facts, shell);
    const commands = [
      ...(stale.length > 0 ? [`unset ${stale.join(' ')}`] : []),
      ...exportsOf(variables),
      ...(tools ? [`export PATH=${quote(tools)}:"$PATH"`] : []),
    ];
    return { variables, commands };
  });
}

async function variablesFor(
  spec: Spec,
  world: RealWorld,
  facts: Facts,
  model: MemberInstance,
): Promise<Record<string, string>> {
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
  const folder = join(xdgHome('DATA'), 'quorate', 'env', `${spec.name}-${facts.cluster?.id}`);
  const pair = await saveAdministrator(spec, world, facts, model, folder);
  await saveFiles(folder, { 'ca.crt': world.keyring.bundle(serverAuthorities(facts)) });
  return {
    ...variables,
    ETCDCTL_CACERT: resolve(folder, 'ca.crt'),
    ...(pair && { ETCDCTL_CERT: pair.cert, ETCDCTL_KEY: pair.key }),
  };
}

/** Issues a short-lived pair. Only where the certificates are the operator's own is one copied from a host. */
async function saveAdministrator(
  spec: Spec,
  world: RealWorld,
  facts: Facts,
  model: MemberInstance,
  folder: string,
): Promise<KeyPairPaths | undefined> {
  const { keyring } = world;
  // Half way through a change of TLS, there may be no CA that every member accepts.
  const signer = clientSigner(facts) ?? clientSigner(facts, [model]);
  if (signer) {
    checkUnexpired(facts, signer);
    await sweepPairs(folder, keyring, signers(facts));
    const request = { commonName: ADMIN_NAME, names: [], lifetime: OPERATOR_LIFETIME };
    return saveIssuedPair(folder, await keyring.issue(signer, request));
  }
  if (model.settings && pairOf(model.settings.client)?.cert === issuedPair(model.folder, 'client').cert) {
    checkAuthority(spec, facts);
    const hint = 'Point tls.ca at the CA that the members run with, or apply the file first.';
    throw refusal('ca-missing', "Quorate lacks the key of the members' CA, and cannot issue a certificate", hint);
  }
  const { cert, key } = (await world.endpoint(model, facts)).credentials;
  return cert && key ? saveCopiedPair(folder, { cert, key }) : undefined;
}

/** The folder of a local member's etcdctl, where the operator has none. */
function localTools(facts: Facts, shell: NodeJS.ProcessEnv): string | undefined {
  const etcdctl = facts.nodes.find(({ host, declared }) => host === 'localhost' && declared?.offer.installed)?.declared
    ?.offer.etcdctl;
  const onPath = (shell.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, 'etcdctl')));
  return etcdctl && !onPath ? dirname(etcdctl) : undefined;
}
