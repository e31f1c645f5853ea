import { posix } from 'node:path';
import type { Tree } from '../../spec/tree.js';
import type { InputFile } from '../input.js';
import type { DataMap, Setting } from '../model.js';
import { fatal, warning } from '../remarks.js';
import { childAt, entriesOf, readYaml, remarkOf, textAt, topKeys } from '../yaml.js';
import type { Container, Mount } from './container.js';
import { type Launch, launchOf } from './launch.js';
import type { Variables } from './variables.js';

export interface Pod {
  launch: Launch;
  /** Further settings of the `static-pod` runtime. */
  runtime: DataMap;
  /** kubeadm wrote it, and would write it again. */
  ofKubeadm: boolean;
}

const HINT =
  'import reads the static pod of an etcd member, as in /etc/kubernetes/manifests. For a cluster that runs, use `quorate adopt HOST`.';

export function isManifest(file: InputFile): boolean {
  const keys = topKeys(file);
  return keys.includes('kind') && (keys.includes('apiVersion') || keys.includes('spec'));
}

export function readPod(file: InputFile, variables: Variables): Pod {
  const { tree, flaws } = readYaml(file);
  variables.remarks.push(...flaws.map((flaw) => remarkOf(file, flaw)));
  const kind = childAt(tree, 'kind');
  if (kind?.value !== 'Pod')
    throw fatal(file.placeAt(kind?.keyOffset ?? 0), 'this is a manifest of Kubernetes, but not of a pod', HINT);
  const pods = itemsAt(tree, 'spec', 'containers').map((item) => ({
    item,
    launch: launchOfContainer(file, item, variables),
  }));
  const [own, second] = pods.filter(({ launch }) => launch);
  if (!own?.launch) throw fatal(file.placeAt(kind.keyOffset), 'no container of this pod runs etcd', HINT);
  if (second)
    throw fatal(
      file.placeAt(second.item.keyOffset),
      'a second container runs etcd',
      'Give each member a pod of its own.',
    );
  for (const item of [...pods.map((each) => each.item), ...itemsAt(tree, 'spec', 'initContainers')].filter(
    (each) => each !== own.item,
  ))
    variables.remarks.push(
      warning(file.placeAt(item.keyOffset), "this container is dropped: Quorate's pod runs etcd alone"),
    );

  const { item, launch } = own;
  const container: Container = {
    engine: 'static-pod',
    image: { value: textAt(item, 'image') ?? '', place: file.placeAt((childAt(item, 'image') ?? item).keyOffset) },
    name: textAt(tree, 'metadata', 'name'),
    user: textAt(item, 'securityContext', 'runAsUser') ?? textAt(tree, 'spec', 'securityContext', 'runAsUser'),
    mounts: mountsOf(tree, item),
    env: variables.values,
    published: /^(true|yes|on)$/i.test(textAt(tree, 'spec', 'hostNetwork') ?? '') ? undefined : portsOf(item),
  };
  const request = (resource: string, usual: string): string | undefined => {
    const value = textAt(item, 'resources', 'requests', resource);
    return value === usual ? undefined : value;
  };
  return {
    launch: { ...launch, container },
    runtime: { cpu: request('cpu', '100m'), memory: request('memory', '100Mi') },
    ofKubeadm:
      entriesOf(childAt(tree, 'metadata', 'annotations')).some(([key]) => key.startsWith('kubeadm.kubernetes.io/')) ||
      (textAt(tree, 'metadata', 'labels', 'component') === 'etcd' &&
        textAt(tree, 'metadata', 'labels', 'tier') === 'control-plane'),
  };
}

function itemsAt(tree: Tree, ...path: string[]): Tree[] {
  return entriesOf(childAt(tree, ...path)).map(([, item]) => item);
}

function launchOfContainer(file: InputFile, item: Tree, variables: Variables): Launch | undefined {
  const written = [...itemsAt(item, 'command'), ...itemsAt(item, 'args')];
  const ofEtcd = /^etcd(-amd64|-arm64)?([:@]|$)/.test(posix.basename(textAt(item, 'image') ?? ''));
  if (!ofEtcd && !written.some((word) => /\betcd\b/.test(textAt(word) ?? ''))) return undefined;
  // Kubernetes leaves $(NAME) as it is if the container has no such variable.
  const expanded = (text: string, offset: number): Setting => {
    const place = file.placeAt(offset);
    const value = text.replace(/\$\$|\$\((\w+)\)/g, (all, name) =>
      !name ? '$' : variables.values.has(name) ? variables.expand(name, place) : all,
    );
    return { value, place };
  };
  for (const entry of itemsAt(item, 'env')) {
    const name = textAt(entry, 'name') ?? '';
    if (childAt(entry, 'valueFrom')) variables.forget(name, file.placeAt(entry.keyOffset));
    else variables.assign(name, expanded(textAt(entry, 'value') ?? '', entry.keyOffset));
  }
  const words = written.map((word) => expanded(textAt(word) ?? '', word.valueOffset));
  if (words[0] && !words[0].value.startsWith('-')) return launchOf(words, variables);
  return ofEtcd ? { program: { value: 'etcd', place: file.placeAt(item.keyOffset) }, words } : undefined;
}

function mountsOf(pod: Tree, container: Tree): Mount[] {
  const folders = new Map(
    itemsAt(pod, 'spec', 'volumes').map((volume) => [textAt(volume, 'name'), textAt(volume, 'hostPath', 'path')]),
  );
  return itemsAt(container, 'volumeMounts').flatMap((mount) => {
    const [folder, target] = [folders.get(textAt(mount, 'name')), textAt(mount, 'mountPath')];
    if (!folder || !target) return [];
    const source = posix.resolve('/', folder, textAt(mount, 'subPath') ?? '');
    return { source, target: posix.resolve('/', target), readOnly: textAt(mount, 'readOnly') === 'true' };
  });
}

function portsOf(container: Tree): Container['published'] {
  const published = itemsAt(container, 'ports').filter((port) => textAt(port, 'hostPort'));
  return published.map((port) => ({
    inner: Number(textAt(port, 'containerPort')),
    address: textAt(port, 'hostIP') ?? '0.0.0.0',
    port: Number(textAt(port, 'hostPort')),
  }));
}
