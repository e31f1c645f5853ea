/** Plain data, in the shape that `quorate.yaml` gives it. */
export type Data = string | number | boolean | Data[] | DataMap;
export type DataMap = { [key: string]: Data | undefined };

/** Where something was read: a file and its line, or a host's name alone. */
export interface Place {
  file: string;
  line?: number;
}

export interface Setting {
  value: string;
  place: Place;
}

/** etcd's settings by flag name, without dashes in front. An empty value takes back an earlier one. */
export type Flags = Map<string, Setting>;

/** What is not carried over as it stands, and why. An error stops the import. */
export interface Remark {
  severity: 'error' | 'warning';
  place: Place;
  message: string;
  hint?: string;
  /** Set on an error that is a question: what stands in for the answer where nobody can be asked. */
  assumed?: string;
}

/** What one source says of one etcd process. Several of them may describe the same one. */
export interface Instance {
  place: Place;
  flags: Flags;
  /** What a module sets unasked. Any file's flag wins over these. */
  defaults?: Flags;
  /** Flags that are set, to a value that is still to be asked for. `*` is any of them. */
  unknown?: string[];
  /** Where SSH goes, if that is known to differ from what is advertised. */
  host?: string;
  /** The machine's own name. It serves as the host when only loopback is advertised. */
  machine?: string;
  /** Absent for a member, and for a v2 proxy, which its flag `proxy` gives away. */
  role?: 'client' | 'grpc' | 'gateway';
  /** As found: `v3.5.16`, `3.3.11-2.el7`, `latest`. */
  version?: Setting;
  /** A client certificate on the host, for Quorate's own calls. */
  admin?: { cert: string; key: string };
  /** Further keys of a member, as the file has them: `source`, `runtime`, `user`, `service`, `ssh`, `tls`… */
  settings?: DataMap;
}

export interface DeclaredKey {
  key: string;
  /** Absent for a key that is to be deleted. */
  value?: string;
  /** The value is a secret, so the file names a variable in its place. */
  secret?: boolean;
  api: 'v2' | 'v3';
  place: Place;
}

/** What every format yields, and what `translate` turns into a file. */
export interface Findings {
  instances: Instance[];
  remarks: Remark[];
  keys?: DeclaredKey[];
  kubernetes?: { section: DataMap; place: Place };
  /** The cluster's name. */
  name?: string;
}

export function isDataMap(data: Data | undefined): data is DataMap {
  return typeof data === 'object' && !Array.isArray(data);
}

/** Flags that all come from one place. */
export function flagsAt(place: Place, values: Record<string, string>): Flags {
  return new Map(Object.entries(values).map(([flag, value]) => [flag, { value, place }]));
}

/** Maps merge key by key, unless they are of different kinds. Of anything else the later wins. */
export function mergeData(earlier: DataMap, later: DataMap): DataMap {
  const merged = new Map(Object.entries(earlier));
  for (const [key, value] of Object.entries(later)) {
    const old = merged.get(key);
    if (isDataMap(old) && isDataMap(value) && old.type === value.type) merged.set(key, mergeData(old, value));
    else if (value !== undefined) merged.set(key, value);
  }
  return Object.fromEntries(merged);
}
