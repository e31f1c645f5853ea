import { lines, sh } from '../util/shell.js';
import { apt } from './packages/apt.js';
import { brew } from './packages/brew.js';
import { dnf } from './packages/dnf.js';
import { type PackageManager, type PackageSpec, programFolder } from './packages/manager.js';
import { noteOf } from './packages/unpacked.js';
import type { Source } from './source.js';
import { oncePerHost } from './staging.js';

const MANAGERS: PackageManager[] = [apt, dnf, brew];

export const packageSource: Source<PackageSpec> = {
  async inspect(order, host) {
    const answers = await Promise.all(MANAGERS.map((manager) => manager.inspect(order, host)));
    return (
      answers.find((answer) => answer !== undefined) ?? {
        problem: 'the package source needs apt, dnf, yum or Homebrew, and this host has none',
        hint: 'Use the release source, or install etcd on the host and use the path source.',
      }
    );
  },

  assume: (order) => ({ program: `${programFolder(order, order.version ?? 'latest')}/etcd` }),

  fetch: () => Promise.resolve(),

  install(order, offer, host) {
    const manager = MANAGERS.find(({ name }) => name === offer.variant.split(' ')[0]);
    if (manager === undefined) throw new Error(`no package manager made the offer "${offer.variant}"`);
    return oncePerHost(host, offer, () => manager.install(order, offer, host));
  },

  uninstall: (layout) =>
    lines(
      ...MANAGERS.map((manager) => manager.uninstall(layout)),
      sh`rm -rf ${layout.binaries}/etcd-v*-package ${noteOf(layout)}`,
    ),

  traces: (layout) => sh`${MANAGERS.map((manager) => manager.markerOf(layout))} ${layout.binaries}/etcd-v*-package`,
};
