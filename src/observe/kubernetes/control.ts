import { readFolder } from '../../host/files.js';
import type { HostReader } from '../../host/host.js';
import { hasKeepalived, isKeeping } from '../../kubeadm/keeper.js';
import { askHealth, defineKubectl } from '../../kubeadm/tools.js';
import type { Control } from '../../model/kubernetes/facts.js';
import {
  ADMIN_CONF,
  controlSum,
  ETCD_CLIENT,
  ETCD_FOLDER,
  HOME,
  PKI,
  SERVING_CERT,
} from '../../model/kubernetes/paths.js';
import type { NodeRecord } from '../../model/kubernetes/record.js';
import type { ControlSettings, Keeper } from '../../model/kubernetes/settings.js';
import { expiryOf, parseCertificates } from '../../pki/certificate.js';
import { COMPONENTS, type Component } from '../../spec/kubernetes/types.js';
import { lines, sh } from '../../util/shell.js';
import { readPair } from '../declared.js';
import type { Visit } from './node.js';

export async function inspectControl(
  { spec, reader, keyring }: Visit,
  dir: string,
  record?: NodeRecord,
): Promise<Control> {
  const supplied = spec.kubernetes?.etcdClient;
  const siblings = [
    ...['apiserver-kubelet-client.crt', 'front-proxy-client.crt', 'sa.key'].map((name) => `${PKI}/${name}`),
    ...['controller-manager.conf', 'scheduler.conf'].map((name) => `${HOME}/${name}`),
    ADMIN_CONF,
  ];
  const running = record?.joined ? record.control : undefined;
  const [down, sum, virtual, certificate, etcdFiles, suppliedPair] = await Promise.all([
    running ? readDown(reader, dir, running) : ['apiServer' as const],
    running ? reader.ask(controlSum(running)) : '',
    (spec.kubernetes?.virtual || record?.keeper) && readVirtual(reader, record?.keeper),
    reader.ask(sh`ls ${siblings} >/dev/null && cat ${SERVING_CERT} ${PKI}/apiserver-kubelet-client.crt`),
    readFolder(reader, ETCD_FOLDER, ['*.crt', '*.pem']),
    supplied && readPair(reader, supplied),
  ]);
  const bundles = etcdFiles.filter(({ path }) => path !== ETCD_CLIENT);
  const known = bundles.flatMap(({ content }) => keyring.addAuthorities(content));
  const issued = etcdFiles.find(({ path }) => path === ETCD_CLIENT)?.content;
  const [own, theirs] = [{ cert: issued, key: issued }, suppliedPair ?? {}].map((pair) => keyring.describe(pair));
  const served = keyring.describe({ cert: certificate });
  return {
    serving: !down.includes('apiServer'),
    ailing: down.filter((component) => component !== 'apiServer'),
    ...virtual,
    intact:
      sum.trim() === record?.controlSum &&
      (record.control?.cluster.etcd.tls?.trust ?? []).every((id) => known.includes(id)),
    certificate: served && { ...served, notAfter: Math.min(...parseCertificates(certificate).map(expiryOf)) },
    issued: own?.keyMatches ? own : undefined,
    supplied: theirs?.keyMatches ? theirs : undefined,
  };
}

async function readDown(reader: HostReader, dir: string, control: ControlSettings): Promise<Component[]> {
  const answers = await Promise.all(
    COMPONENTS.map((component) => reader.ask(lines(defineKubectl(dir, control), askHealth(component, control)))),
  );
  return COMPONENTS.filter((_, i) => answers[i] !== 'ok');
}

async function readVirtual(
  reader: HostReader,
  keeper?: Keeper,
): Promise<Pick<Control, 'keeping' | 'hasKeepalived' | 'links'>> {
  const [keeping, installed, addresses] = await Promise.all([
    keeper && isKeeping(reader, keeper),
    reader.ask(sh`${hasKeepalived} && echo yes`),
    reader.ask(sh`ip -o -4 address show`),
  ]);
  const links = [...addresses.matchAll(/^\d+: ([\w.-]+) +inet ([\d.]+)\/(\d+)/gm)].map(
    ([, link = '', address = '', prefix]) => ({ link, address, prefix: Number(prefix) }),
  );
  return { keeping, hasKeepalived: installed !== '', links };
}
