const OWNED: [flags: RegExp, instead: string][] = [
  [/^name$/, "A member's name is its key under `members`."],
  [/^data-dir$/, 'Set `dataDir`.'],
  [/^listen-(peer|client)-urls$/, 'Set `listen`, `peerPort` and `clientPort`.'],
  [/^initial-advertise-peer-urls$/, "Set the member's `address` or `peerAddress`, and `peerPort`."],
  [/^advertise-client-urls$/, "Set the member's `address` or `clientAddress`, and `clientPort`."],
  [/^initial-cluster-state$/, 'Quorate finds out whether the cluster exists; `existing: true` forbids creating it.'],
  [/^initial-cluster(-token)?$/, "It follows from `members` and the cluster's `name`."],
  [/^discovery(-.*)?$/, 'List the members under `members`.'],
  [/^(peer-)?((client-)?(cert|key)-file|(trusted-)?ca-file|auto-tls|client-cert-auth)$/, 'Set `tls`.'],
  [/^config-file$/, 'etcd would ignore every other setting. Move its contents under `options`.'],
  [/^force-new-cluster$/, 'Remove it: it would drop the other `members` at every start.'],
  [/^proxy(-.*)?$/, 'Remove it: `members` are full members, and `proxies` has the proxies.'],
  [/^version$/, 'Set `etcd.version`.'],
  [/^(h|help)$/, 'Remove it: etcd would print its help and exit.'],
];

/** If the flag is Quorate's to set, what the operator does instead. */
export function ownerOf(flag: string): string | undefined {
  return OWNED.find(([flags]) => flags.test(flag))?.[1];
}
