// Real dnf and rpm on a Debian host that claims to be a Red Hat one. The packages hold no programs.
import { beforeAll, expect, test } from 'vitest';
import { installPackages, printPackages, removePackages } from '../../src/kubeadm/packages.js';
import { useLab } from '../support/lab.js';

const lab = useLab(1, { packages: ['dnf', 'dnf-plugins-core', 'rpm', 'createrepo-c', 'cpio'] });
const names = { kubelet: 'kubelet', kubeadm: 'kubeadm', kubectl: 'kubectl', others: ['kubernetes-cni'] };
const source = { type: 'package' as const, names, repository: { url: 'file:///srv/v{series}/rpm' } };
const all = (version: string) => ({ kubelet: version, kubeadm: version, kubectl: version });
const installed = async () =>
  (await lab.on(1, printPackages(source).text)).replaceAll('-1 hold', '').trim().split('\n');

beforeAll(async () => {
  await lab.on(
    1,
    `cat >/root/any.spec
    gpg --quiet --batch --passphrase '' --quick-generate-key lab rsa2048 sign never
    for version in 1.33.3 1.33.4 1.34.3; do for name in kubelet kubeadm kubectl kubernetes-cni; do
      rpmbuild --quiet -bb -D "what $name" -D "which $version" -D "_rpmdir /srv/v\${version%.*}/rpm" /root/any.spec
    done; done
    rpmsign -D '_gpg_name lab' -D '__gpg /usr/bin/gpg' --addsign /srv/*/rpm/*/*.rpm
    for folder in /srv/*/rpm; do createrepo_c -q $folder; gpg --armor --export >$folder/repodata/repomd.xml.key; done
    mkdir -p /etc/yum.repos.d /etc/dnf/plugins /etc/rpm /etc/dnf/vars /srv/base; createrepo_c -q /srv/base
    printf '[base]\\nbaseurl=file:///srv/base\\ngpgcheck=0\\n' >/etc/yum.repos.d/base.repo
    printf '[main]\\nenabled=0\\n' >/etc/dnf/plugins/local.conf
    rm /etc/os-release; echo 'ID_LIKE=rhel' >/etc/os-release; echo 9 >/etc/dnf/vars/releasever
    echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros; rpm --initdb`,
    'Name: %{what}\nVersion: %{which}\nRelease: 1\nSummary: none\nLicense: none\n%description\nnone\n%files\n',
  );
});

test('dnf installs the pinned version from a signed repository, holds it, upgrades and removes', async () => {
  await lab.on(1, installPackages(source, all('1.33.3')).text);
  await lab.on(1, 'dnf -qy upgrade');
  expect(await installed()).toEqual(['kubelet 1.33.3', 'kubeadm 1.33.3', 'kubectl 1.33.3']);

  await lab.on(1, installPackages(source, { kubeadm: '1.34.3' }).text);
  expect(await installed()).toEqual(['kubelet 1.33.3', 'kubeadm 1.34.3', 'kubectl 1.33.3']);
  await lab.on(1, installPackages(source, all('1.33.4')).text);
  expect(await installed()).toEqual(['kubelet 1.33.4', 'kubeadm 1.33.4', 'kubectl 1.33.4']);
  await expect(lab.on(1, installPackages(source, all('1.33.9')).text)).rejects.toThrow(/Unable to find a match/);

  await lab.on(1, removePackages(source, ['kubelet', 'kubeadm']).text);
  expect(await installed()).toEqual(['kubelet', 'kubeadm', 'kubectl 1.33.4']);
  expect(await lab.on(1, 'ls /etc/yum.repos.d')).toBe('base.repo\n');
});
