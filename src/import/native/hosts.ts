import { basename, dirname } from 'node:path';
import { commonFolders, groupByProcess, type Identity, identityIn, isShared } from '../identity.js';
import type { InputFile } from '../input.js';
import { hasStandIn, Outside } from '../outside.js';
import { readHost, variableFilesOf } from './host.js';

/** Files that are known to belong to one process. */
interface Bundle {
  files: InputFile[];
  identity: Identity;
}

/** The files of each process. An environment file goes with the unit that names it, whatever name either gives. */
export function filesByHost(files: InputFile[]): InputFile[][] {
  const single = new Map(files.map((file) => [file, bundleOf([file], file.name)]));
  const identityOf = (file: InputFile): Identity => (single.get(file) as Bundle).identity;
  const variableFiles = files.filter((file) => variableFilesOf([file]).isOne);
  const listed = new Set(files.flatMap((file) => identityOf(file).peers));
  const others = files.filter((file) => !variableFiles.includes(file));
  const bundles: Bundle[] = [];
  const starters = groupByProcess(others, identityOf).flatMap((own) => {
    const naming = own.findLast((file) => !isShared(identityOf(file)));
    return naming ? [{ own, naming }] : [];
  });
  for (const { own, naming } of starters) {
    const { name = '' } = identityOf(naming);
    const isAnotherMember = (file: InputFile): boolean => {
      const other = identityOf(file).name ?? name;
      return other !== name && listed.has(other) && listed.has(name);
    };
    const found = variableFilesOf(own).named.map((path) => {
      const alike = variableFiles.filter((file) => basename(file.name) === basename(path));
      const beside = alike.filter((file) => dirname(file.name) === dirname(naming.name));
      // A copy may have been saved under another name.
      const candidates = alike.length > 0 || starters.length > 1 ? alike : variableFiles;
      return beside.length > 0 ? beside : nearest(candidates, naming).filter((file) => !isAnotherMember(file));
    });
    // Several files for one path are those of several hosts.
    const perHost = found.filter((each) => each.length > 1).flat();
    const common = found.filter((each) => each.length === 1).flat();
    const hosts = perHost.filter((file) => !isShared(identityOf(file)));
    const bundle = (more: InputFile[], { name: at }: InputFile): Bundle =>
      bundleOf(
        files.filter((file) => own.includes(file) || more.includes(file)),
        at,
      );
    if (hosts.length > 0) bundles.push(...hosts.map((file) => bundle([...common, file], file)));
    else if (common.length > 0) bundles.push(bundle(common, naming));
  }
  const layers = files.flatMap((file) => {
    const holding = bundles.filter((bundle) => bundle.files.includes(file));
    const isForAll = isShared(identityOf(file)) && (others.includes(file) || holding.length >= starters.length);
    const own = holding.filter(({ identity }) => identity.file === file.name);
    return holding.length === 0 || isForAll ? [...own, single.get(file) as Bundle] : own;
  });
  return groupByProcess([...new Set(layers)], ({ identity }) => identity).map((own) =>
    files.filter((file) => own.some((bundle) => bundle.files.includes(file))),
  );
}

function nearest(files: InputFile[], to: InputFile): InputFile[] {
  const nearness = files.map(({ name }) => commonFolders(name, to.name));
  return files.filter((_, index) => nearness[index] === Math.max(...nearness));
}

/** What the files say by themselves. A name that they take from another file is that file's to tell. */
function bundleOf(files: InputFile[], at: string): Bundle {
  const { flags, role } = readHost(files, new Outside(), []);
  const stated = (flag: string): string | undefined => {
    const value = flags.get(flag)?.value;
    return value === undefined || hasStandIn(value) ? undefined : value;
  };
  return { files, identity: identityIn(at, stated, { role }) };
}
