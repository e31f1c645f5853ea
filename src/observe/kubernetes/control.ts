import { readFolder } from '../../host/files.js';
import type { HostReader } from '../../host/host.js';
import { defineKubectl } from '../../kubeadm/tools.js';
import type { Control } from '../../model/kubernetes/facts.js';
import {
  ADMIN_CONF,
  CONTROL_SUM,
  ETCD_CLIENT,
  ETCD_FOLDER,
  HOME,
  PKI,
  SERVING_CERT,
} from '../../model/kubernetes/paths.js';
import type { NodeRecord } from '../../model/kubernetes/record.js';
import type { ControlSettings } from '../../model/kubernetes/settings.js';
import { expiryOf, parseCertificates } from '../../pki/certificate.js';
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
  const [serving, sum, certificate, etcdFiles, suppliedPair] = await Promise.all([
    record?.joined && record.control && isServing(reader, dir, record.control),
    reader.ask(CONTROL_SUM),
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
    serving: serving === true,
    intact:
      sum.trim() === record?.controlSum &&
      (record.control?.cluster.etcd.tls?.trust ?? []).every((id) => known.includes(id)),
    certificate: served && { ...served, notAfter: Math.min(...parseCertificates(certificate).map(expiryOf)) },
    issued: own?.keyMatches ? own : undefined,
    supplied: theirs?.keyMatches ? theirs : undefined,
  };
}

async function isServing(reader: HostReader, dir: string, control: ControlSettings): Promise<boolean> {
  return (
    (await reader.ask(lines(defineKubectl(dir, control), sh`kubectl --request-timeout=5s get --raw /readyz`))) === 'ok'
  );
}
