import { posix } from 'node:path';
import type { Flags, Instance, Remark, Setting } from '../../model.js';
import { onHost } from '../../native/contained.js';
import type { Mount } from '../../native/container.js';
import { isCarried } from '../../native/environment.js';
import { flagsOfArguments, flagsOfEnvironment } from '../../native/flags.js';
import type { Field } from '../field.js';
import { imageOrigin, OFFICIAL_IMAGE, type Wishes } from './sources.js';

/** etcd-formula with `docker:enabled`. */
export function readContainer(etcd: Field, instance: Instance, wishes: Wishes, remarks: Remark[]): Instance {
  const docker = etcd.get('docker');
  const [image, tag] = [docker.get('image').text() ?? OFFICIAL_IMAGE, docker.get('version')];
  const isTagged = /:[^/]*$/.test(image);
  const ref = isTagged ? image : `${image}:${(wishes.version ? tag.peek() : tag.text()) ?? 'latest'}`;
  const { source, version } = imageOrigin(ref, isTagged ? docker.get('image') : tag, wishes);

  const variables = variablesOf(docker.get('environment'));
  const extra = etcd.first('service:cmd_args', 'docker:cmd_args');
  const words = extra.texts().flatMap((text) => text.match(/(?:[^\s'"]|'[^']*'|"[^"]*")+/g) ?? []);
  const passed = flagsOfArguments(
    words.map((word) => ({ value: word.replace(/['"]/g, ''), place: extra.at })),
    remarks,
  );
  const dataDir = [...(instance.defaults ?? [])].filter(([flag]) => flag === 'data-dir');
  const flags: Flags = new Map([...flagsOfEnvironment(variables), ...dataDir, ...instance.flags, ...passed.flags]);
  // In a container, the automatic certificates come from the default of `cmd_args`.
  const defaults: Flags = new Map(
    [...(instance.defaults ?? [])].filter(([flag]) => !extra.node || !flag.endsWith('auto-tls')),
  );

  etcd.dropAll([
    ['version prefix dl linux use_upstream_repo', 'the container runs the image'],
    ['manage_users user group service_name', 'it applies to the service on the host, not to the container'],
    ['docker:ports docker:port_bindings docker:network_mode', "the container uses the host's network"],
    ['docker:packages docker:skip_translate docker:pip_requests_version_wanted', 'only Salt needs it'],
    ['docker:stop_local_etcd_service_first', 'Quorate stops what it takes over, and nothing else'],
    ['docker:cmd', 'the formula overwrites it'],
  ]);
  const env = Object.fromEntries(
    [...variables].flatMap(([name, { value }]) => (name.startsWith('ETCD_') ? [] : [[name, value]])),
  );
  const container = {
    engine: 'docker' as const,
    image: { value: ref, place: tag.at },
    name: docker.get('container_name').text() ?? 'etcd-docker-svc',
    env: variables,
    mounts: mountsOf(docker.first('volumes', 'binds')),
  };
  const seen = onHost(flags, container, { env: Object.keys(env).length > 0 ? env : undefined }, remarks);
  return { ...instance, flags: seen.flags, defaults, version, settings: { ...seen.settings, source } };
}

/** A map, a list of maps, or a list of `NAME=VALUE`. */
function variablesOf(environment: Field): Map<string, Setting> {
  const variables = new Map<string, Setting>();
  const add = (name: string, field: Field, read: () => string | undefined): void => {
    const value = name.startsWith('ETCD_') || isCarried(name, '') ? (read() ?? '') : undefined;
    if (value !== undefined && (name.startsWith('ETCD_') || isCarried(name, value))) {
      variables.set(name, { value, place: field.at });
      return;
    }
    field.ignore();
    field.warn('is dropped: it may hold a secret', "What etcd needs goes under the runtime's `env`.");
  };
  for (const item of environment.node?.kind === 'list' ? environment.items() : [environment]) {
    const [, name, value] = (item.node?.kind === 'scalar' && /^(\w+)=(.*)$/s.exec(item.node.text)) || [];
    if (name) add(name, item, () => item.text() && value);
    else for (const [key, field] of item.entries()) add(key, field, () => field.text());
  }
  return variables;
}

function mountsOf(volumes: Field): Mount[] {
  return volumes.texts().flatMap((written) => {
    const [source = '', target = '', mode = ''] = written.split(':');
    if (source.startsWith('/') && target.startsWith('/')) {
      return { source: posix.resolve(source), target: posix.resolve(target), readOnly: mode.split(',').includes('ro') };
    }
    volumes.warn(
      'has an entry that is no folder of the host, which is dropped',
      '`quorate adopt HOST` finds where it is.',
    );
    return [];
  });
}
