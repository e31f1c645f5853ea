import { OWNED } from '../../../spec/kubernetes/checks.js';
import type { DataMap } from '../../model.js';
import { isSecretKey } from '../../secrets.js';
import type { Field } from '../field.js';

export const ADD_ON = "apply its maker's manifest through `manifests`";

const COMPONENTS = { apiServer: 'apiserver', controllerManager: 'controller_manager', scheduler: 'scheduler' };

/** None of them has the images of a supported version. */
const OLD_REGISTRIES = /^([^.:]*$|gcr\.io\/google[-_]containers|k8s\.gcr\.io)/;

/** The first field that is there, among the paths and the minions. The file has one value for all. */
export function agreed(roots: Field[], paths: string): Field | undefined {
  return firstOf(paths.split(' ').flatMap((path) => roots.map((root) => root.get(path))));
}

function firstOf(candidates: Field[]): Field | undefined {
  const [first, ...others] = candidates.filter(({ present }) => present);
  const value = first?.peek();
  for (const other of others) {
    const own = other.peek();
    if (own !== undefined && value !== undefined && own !== value)
      other.warn(`is dropped: it differs from ${first?.path}, which is taken`);
  }
  return first;
}

/** A name at first, and later a map with a `host`. */
export function registryOf(roots: Field[]): string | undefined {
  const written = roots.flatMap((root) => [root.get('master:registry'), root.get('pool:registry')]);
  const field = firstOf(written.map((each) => (each.node?.kind === 'map' ? each.get('host') : each)));
  const registry = field?.text();
  const isOld = OLD_REGISTRIES.test(registry ?? '');
  if (isOld) field?.warn("is dropped: that registry has no current images, so upstream's is used");
  else field?.warn('must get the images of the new version', '`kubeadm config images list` names them.');
  return isOld ? undefined : registry;
}

export function networkOf(roots: Field[]): DataMap {
  const networks = ['master', 'pool', 'common'].flatMap((role) => roots.map((root) => root.get(`${role}:network`)));
  const engines = networks.flatMap((network) => {
    const enabled = ['calico', 'flannel', 'opencontrail'].filter((name) => network.get(`${name}:enabled`).truth());
    return [network.get('engine').text() ?? [], enabled]
      .flat()
      .flatMap((name) => (name === 'none' ? [] : { name, network }));
  });
  const [engine] = engines;
  const isKnown = engine?.name === 'calico' || engine?.name === 'flannel';
  if (engine && !isKnown)
    engine.network.warn(`has an engine that Quorate does not install, so the type is none: ${ADD_ON}`);
  for (const other of engines.filter(({ name }) => name !== engine?.name))
    other.network.warn('has a second engine, which is dropped');
  const ranges = ['', 'calico:', 'flannel:', 'opencontrail:'].flatMap((name) =>
    ['master', 'pool'].map((role) => `${role}:network:${name}private_ip_range`),
  );
  // The default range has room for 256 nodes.
  const pods = agreed(roots, ranges.join(' '))?.text() ?? (roots.length > 250 ? '10.224.0.0/12' : undefined);
  const services = agreed(roots, 'master:service_addresses')?.text();
  for (const field of networks.flatMap((network) => network.unread()))
    field.drop("the network's own manifest has its settings");
  return {
    type: engine && (isKnown ? engine.name : 'none'),
    pods,
    services: services === '10.254.0.0/16' ? undefined : services,
  };
}

export function argumentsOf(roots: Field[]): DataMap {
  const flagsOf = (component: string, role: string, key: string): DataMap => {
    const level = agreed(roots, `${role}:verbosity`)?.text();
    const entries = roots.flatMap((root) => root.get(`${role}:${key}:daemon_opts`).entries());
    const flags = entries.flatMap(([flag, field]) => {
      const instead = OWNED[`args.${component}`]?.[flag];
      if (instead) field.drop(`Quorate sets it from ${instead}`);
      else if (isSecretKey({ key: flag, value: field.node?.kind === 'scalar' ? field.node.text : '' }))
        field.drop('the file holds no secrets');
      else {
        field.warn('is carried over unchecked', 'Make sure that the new version still has this flag.');
        return [[flag, field.text() ?? 'true']];
      }
      return [];
    });
    return { v: level, ...Object.fromEntries(flags) };
  };
  const control = Object.entries(COMPONENTS).map(([component, key]) => [component, flagsOf(component, 'master', key)]);
  return {
    ...Object.fromEntries(control),
    kubelet: { ...flagsOf('kubelet', 'master', 'kubelet'), ...flagsOf('kubelet', 'pool', 'kubelet') },
  };
}
