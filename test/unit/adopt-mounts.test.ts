import { expect, test } from 'vitest';
import { parseMounts, pathOnHost } from '../../src/foreign/mounts.js';

const host = parseMounts(`21 1 8:1 / / rw - ext4 /dev/sda1 rw
22 21 8:17 /@data /mnt/fast\\040disk rw - btrfs /dev/sdb1 rw
23 21 8:1 /etc /srv/chroot/etc rw - ext4 /dev/sda1 rw
24 21 0:50 / /var/lib/docker/overlay2/abc/merged rw - overlay overlay rw
`);
const container = parseMounts(`90 80 0:50 / / rw - overlay overlay rw
91 90 8:17 /@data/etcd /data rw - btrfs /dev/sdb1 rw
92 91 8:1 /var/wal /data/wal rw - ext4 /dev/sda1 rw
93 90 8:1 /etc/pki/ca.crt /ca.crt ro - ext4 /dev/sda1 rw
94 90 0:77 / /scratch rw - tmpfs tmpfs rw
`);

test.each([
  ['/data/default', '/mnt/fast disk/etcd/default'],
  ['/data/wal', '/var/wal'],
  ['/ca.crt', '/etc/pki/ca.crt'],
  ['/database', undefined],
  ['/scratch/etcd', undefined],
])("a container's %s is the host's %s", (path, expected) => {
  expect(pathOnHost(path, container, host)).toBe(expected);
});
