// Real apt, and repositories whose one key has run out in the older series. The packages hold no programs.
import { beforeAll, expect, test } from 'vitest';
import { installPackages, printPackages } from '../../src/kubeadm/packages.js';
import { useLab } from '../support/lab.js';
import { useWorkspace } from '../support/workspace.js';

const lab = useLab(1);
const workspace = useWorkspace();
const names = { kubelet: 'kubelet', kubeadm: 'kubeadm', kubectl: 'kubectl', others: [] };
const source = { type: 'package' as const, names, repository: { url: 'file:/srv/v{series}/deb' } };
const install = () => lab.attempt(1, installPackages(source, { kubelet: '1.31.4' }).text);

beforeAll(async () => {
  const archive = await workspace.shell(`set -e; export GNUPGHOME=$PWD/gpg; trap 'gpgconf --kill all' EXIT
    mkdir -m 700 gpg; mkdir -p tree/DEBIAN v1.31/deb v1.36/deb
    printf 'Package: kubelet\\nVersion: 1.31.4-1\\nArchitecture: all\\nMaintainer: none\\nDescription: none\\n' >tree/DEBIAN/control
    cd v1.31/deb; dpkg-deb --build ../../tree kubelet.deb >/dev/null
    described() { echo "$(sha256sum <"$1" | cut -c 1-64)$2$(wc -c <"$1")"; }
    { cat ../../tree/DEBIAN/control; printf 'Filename: ./kubelet.deb\\nSHA256: %s\\n' "$(described kubelet.deb '
Size: ')"; } >Packages
    long_ago() { gpg --quiet --batch --faked-system-time 20240101T000000! "$@" 2>/dev/null; }
    long_ago --passphrase '' --quick-generate-key lab rsa2048 sign 30d
    printf 'Date: %s\\nSHA256:\\n %s Packages\\n' "$(date -Ru -d 2024-01-01)" "$(described Packages ' ')" | long_ago --clearsign >InRelease
    gpg --armor --export >Release.key
    gpg --quiet --batch --quick-set-expire "$(gpg --with-colons --list-keys 2>/dev/null | grep -m 1 ^fpr | cut -d : -f 10)" never
    gpg --armor --export >../../v1.36/deb/renewed.key
    cd ../..; tar -c v1.31 v1.36 | base64`);
  await lab.on(1, 'rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*; base64 -d | tar -x -C /srv', archive);
});

test('with no current key, the error names the way out and apt is left usable', async () => {
  const { code, stderr } = await install();
  expect([code, stderr]).toEqual([1, expect.stringMatching(/EXPKEYSIG.*source\.repository\.key/s)]);
  expect(await lab.on(1, 'apt-get -qq update; ls /etc/apt/sources.list.d')).toBe('');
});

test("a later series' copy of the key is taken", async () => {
  await lab.on(1, 'cd /srv/v1.36/deb; mv renewed.key Release.key');
  expect((await install()).code).toBe(0);
  expect(await lab.on(1, printPackages(source).text)).toContain('kubelet 1.31.4-1 hold');
});
