/** What `init` writes, and what hints give as an example. */
export const DEFAULT_VERSION = '3.6.16';

/** Orders versions such as `3.5.16` and `3.5`; a missing part counts as 0. */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [numbersOf(a), numbersOf(b)];
  return left.map((part, i) => part - (right[i] ?? 0)).find((difference) => difference !== 0) ?? 0;
}

export function atLeast(version: string, floor: string): boolean {
  return compareVersions(version, floor) >= 0;
}

/** `3.5.16` gives `3.5`. */
export function seriesOf(version: string): string {
  return numbersOf(version).slice(0, 2).join('.');
}

/** `3.5.16` gives 5. */
export function minorOf(version: string): number {
  return numbersOf(version)[1] ?? 0;
}

/** `etcd.version`, unless it leaves the choice to the source. */
export function exactVersion(wanted: string | undefined): string | undefined {
  return wanted === 'latest' ? undefined : wanted;
}

function numbersOf(version: string): number[] {
  const parts = version.split('.');
  return [0, 1, 2].map((i) => Number.parseInt(parts[i] ?? '0', 10));
}
