import { posix } from 'node:path';

interface Mount {
  device: string;
  /** The folder of that device which is seen at `point`. */
  root: string;
  point: string;
}

/** Reads /proc/PID/mountinfo. */
export function parseMounts(text: string): Mount[] {
  const plain = (path: string): string =>
    path.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
  return [...text.matchAll(/^\d+ \d+ (\S+) (\S+) (\S+) /gm)].map(([, device = '', root = '', point = '']) => ({
    device,
    root: plain(root),
    point: plain(point),
  }));
}

/** Where the host has what a container sees at `path`. Nowhere, if that is in the container's own file system. */
export function pathOnHost(path: string, inside: Mount[], outside: Mount[]): string | undefined {
  // Of two mounts on one point, the later hides the earlier.
  const mount = inside
    .filter(({ point }) => contains(point, path))
    .sort((a, b) => a.point.length - b.point.length)
    .at(-1);
  if (!mount || mount.point === '/') return undefined;
  const onDevice = posix.resolve(mount.root, posix.relative(mount.point, path));
  const [widest] = outside
    .filter(({ device, root }) => device === mount.device && contains(root, onDevice))
    .sort((a, b) => a.root.length - b.root.length || a.point.length - b.point.length);
  return widest && posix.resolve(widest.point, posix.relative(widest.root, onDevice));
}

function contains(folder: string, path: string): boolean {
  return folder === '/' || `${path}/`.startsWith(`${folder}/`);
}
