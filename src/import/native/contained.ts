import { posix } from 'node:path';
import { NAME_PATTERN } from '../../spec/names.js';
import { canonicalAddress, hostPort, isLoopback } from '../../util/address.js';
import { quoted } from '../../util/words.js';
import { isPathFlag } from '../flags.js';
import type { DataMap, Flags, Instance, Remark, Setting } from '../model.js';
import { hasStandIn } from '../outside.js';
import { warning } from '../remarks.js';
import type { Container, Mount } from './container.js';

/** The process as its host sees it: Quorate mounts each path where the host has it, and uses the host's network. */
export function onHost(
  flags: Flags,
  container: Container,
  runtime: DataMap,
  remarks: Remark[],
): Omit<Instance, 'place'> {
  const { engine, image, name, user, published } = container;
  const spare = new Set(mountsOf(container));
  const moved: Flags = new Map(flags);
  for (const [flag, setting] of flags) {
    if (isPathFlag(flag) && setting.value !== '') {
      const path = posix.resolve('/', setting.value);
      const mount = mountOf(path, container);
      if (mount) moved.set(flag, { ...setting, value: hostPath(path, container) });
      if (mount) spare.delete(mount);
      else if (!hasStandIn(path)) remarks.push(unmounted(flag, setting));
    } else if (published && /^listen-.*-urls$/.test(flag)) {
      moved.set(flag, { ...setting, value: publishedUrls(setting.value, published) });
    }
  }
  if (published)
    remarks.push(warning(image.place, "the container moves to the host's network, on the ports that it publishes"));
  const [account = 'root', group] = user?.split(':') ?? [];
  const numeric = /^\d+$/.test(account) && account !== '0';
  if (numeric) remarks.push(warning(image.place, `the user ${account} is a number, so etcd will run as the user etcd`));
  // Units often name their container after themselves, with `--name %n`.
  const stem = name?.replace(/\.service$/, '');
  const service = stem !== undefined && NAME_PATTERN.test(stem) ? stem : undefined;
  if (name && !service)
    remarks.push(warning(image.place, `${quoted(name)} cannot be a service's name, so it becomes etcd`));
  const tag = /:([^:/@]+)(@|$)/.exec(image.value.replace(/@sha256:.*/, '@'))?.[1];
  return {
    flags: moved,
    version: tag && /^v?\d/.test(tag) ? { ...image, value: tag } : undefined,
    settings: {
      source: { type: 'image', ref: image.value },
      runtime: { type: engine, ...runtime, volumes: spare.size > 0 ? [...spare].map(volumeText) : undefined },
      service,
      user: numeric ? undefined : account.replace(/^0$/, 'root'),
      group: group && !/^\d+$/.test(group) ? group : undefined,
    },
  };
}

/** Where the host has a path of the container. One on no volume stays as it is. */
export function hostPath(path: string, container: Container): string {
  const mount = mountOf(path, container);
  return mount ? posix.join(mount.source, path.slice(mount.target.length)) : path;
}

function mountOf(path: string, container: Container): Mount | undefined {
  return mountsOf(container).find(({ target }) => `${path}/`.startsWith(`${target}/`));
}

/** The innermost first. */
function mountsOf({ mounts }: Container): Mount[] {
  return mounts.filter(({ source }) => source !== '').toSorted((a, b) => b.target.length - a.target.length);
}

function unmounted(flag: string, { place }: Setting): Remark {
  const hint = flag.endsWith('-dir')
    ? 'Save a snapshot before the takeover: that data ends with the container.'
    : 'Put the file at that path on the host.';
  return warning(place, `${flag} lies inside the container, on no volume of the host`, hint);
}

function publishedUrls(urls: string, published: NonNullable<Container['published']>): string {
  const outer = urls.split(',').flatMap((url) => {
    const [, scheme, host = '', port] = /^\s*(\w+):\/\/(.*):(\d+)\/?\s*$/.exec(url) ?? [];
    // A published port does not lead to the container's own loopback.
    if (isLoopback(canonicalAddress(host))) return [];
    return published
      .filter(({ inner }) => inner === Number(port))
      .map((bound) => `${scheme}://${hostPort(bound.address.replace(/^\[|\]$/g, ''), bound.port)}`);
  });
  return [...new Set(outer)].join();
}

function volumeText({ source, target, readOnly }: Mount): string {
  return `${source}:${target}${readOnly ? ':ro' : ''}`;
}
