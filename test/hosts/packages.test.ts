// Real dnf and rpm on a Debian host that claims to be a Red Hat one, and a stand-in for Homebrew.
import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { systemLayout, userLayout } from '../../src/catalog/layout.js';
import { connect } from '../../src/host/connect.js';
import { readerOf } from '../../src/host/reader.js';
import type { AvailableBinary } from '../../src/model/binary.js';
import { leftovers, sourceOf, uninstallSources } from '../../src/sources/index.js';
import { SUITES, VERSIONS } from '../support/builds.js';
import { useLab } from '../support/lab.js';

const lab = useLab(1, { packages: ['dnf', 'dnf-plugins-core', 'rpm', 'createrepo-c', 'cpio'] });
const { v34, v35 } = VERSIONS;
const UNIT = '/etc/systemd/system/etcd.service';

const on = async (script: string) => (await lab.on(1, script)).trim();
const service = () => on('systemctl show -P MainPID etcd; systemctl is-enabled etcd 2>/dev/null || true');
const rpms = () => on("rpm -qa --qf '%{NAME} %{VERSION}'");

async function startMember() {
  const unit = '[Service]\nExecStart=/bin/sleep 600\n[Install]\nWantedBy=multi-user.target\n';
  await lab.on(1, `rm -f ${UNIT}; cat >${UNIT}; systemctl daemon-reload; systemctl enable --now etcd`, unit);
  onTestFinished(async () => void (await on(`systemctl disable --now etcd; rm ${UNIT}; systemctl daemon-reload`)));
  return service();
}

function cluster(name: string, privileged = true) {
  const host = connect({ name: lab.address(1), ssh: { user: 'ops', sudo: true }, privileged });
  onTestFinished(() => host.close());
  const layout = privileged ? systemLayout(name) : userLayout(name, '/home/ops/.local/state');
  const order = (version?: string) => ({ source: { type: 'package' as const }, version, layout, privileged });
  const source = sourceOf(order().source);
  const inspect = (version?: string) => source.inspect(order(version), readerOf(host));
  return {
    inspect,
    async install(version?: string) {
      const offer = (await inspect(version)) as AvailableBinary;
      expect(offer).toMatchObject({ installed: false });
      await source.install(order(version), offer, host);
      expect(await inspect()).toEqual({ ...offer, installed: true });
      return offer;
    },
    async moveToRelease() {
      expect(await leftovers(layout, ['package'], readerOf(host))).toEqual([]);
      expect(await leftovers(layout, ['path'], readerOf(host))).toEqual([]);
      expect(await leftovers(layout, ['release'], readerOf(host))).toEqual(['package']);
      await host.run(uninstallSources(layout, ['package']), { purpose: 'uninstall' });
      expect(await leftovers(layout, ['release'], readerOf(host))).toEqual([]);
    },
  };
}

test('a Debian host that has dnf goes by apt, and loses the package without losing its member', async () => {
  await lab.useAptRepository(1, [SUITES.v34]);
  const prod = cluster('prod');
  expect(await prod.install()).toMatchObject({ origin: 'apt (etcd-server, etcd-client)' });
  const member = await startMember();
  await prod.moveToRelease();
  expect(await on('ls /usr/bin')).not.toContain('etcd');
  expect(await service()).toBe(member);
});

/** Its scriptlets do all that any distribution's do. */
const RPM_SPEC = `Name: etcd
Version: %{etcd}
Release: 1.el9
Summary: etcd
License: Apache-2.0
AutoReqProv: no
Provides: /bin/sh
%define __os_install_post %{nil}
%define _build_id_links none
%define _binary_payload w0.gzdio
%description
etcd
%install
install -D -t %{buildroot}/usr/bin /share/bin/%{etcd}/*
mkdir -p %{buildroot}/usr/lib/systemd/system
printf '[Service]\\nExecStart=/bin/sleep 600\\n[Install]\\nWantedBy=multi-user.target\\n' >%{buildroot}/usr/lib/systemd/system/etcd.service
%post
systemctl daemon-reload; systemctl disable etcd; systemctl restart etcd || :
%preun
[ $1 != 0 ] || systemctl disable --now etcd || :
%postun
systemctl try-restart etcd || :
%files
/usr/bin/*
/usr/lib/systemd/system/etcd.service
`;

describe('dnf', () => {
  beforeAll(async () => {
    await lab.on(
      1,
      `cat >/root/etcd.spec
      for version in ${v34} ${v35}; do rpmbuild --quiet -bb -D "etcd $version" -D '_rpmdir /srv/rpms' /root/etcd.spec; done
      createrepo_c -q /srv/rpms
      mkdir -p /etc/yum.repos.d /etc/dnf/plugins
      printf '[main]\\nenabled=0\\n' >/etc/dnf/plugins/local.conf
      printf '[lab]\\nname=lab\\nbaseurl=file:///srv/rpms\\ngpgcheck=0\\npassword=hidden\\n' >/etc/yum.repos.d/lab.repo
      rm /etc/os-release; printf 'ID="rocky"\\nID_LIKE="rhel centos fedora"\\n' >/etc/os-release
      mkdir -p /etc/rpm /etc/dnf/vars; echo 9 >/etc/dnf/vars/releasever
      echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros; rpm --initdb`,
      RPM_SPEC,
    );
  });

  test('installs, upgrades, goes back and removes, and never touches the service', async () => {
    const prod = cluster('prod');
    expect(await prod.inspect('3.6.0')).toMatchObject({ problem: `dnf has no etcd 3.6.0; it has ${v34}, ${v35}` });
    expect(await prod.install(v34)).toMatchObject({ program: '/usr/bin/etcd', origin: 'dnf (etcd)' });
    expect(await service()).toBe('0\nmasked');

    const member = await startMember();
    expect(await prod.install('latest')).toMatchObject({ version: v35 });
    expect(await service()).toBe(member);
    await prod.install(v34);

    const other = cluster('other');
    await other.install();
    expect(await prod.inspect(v35)).toMatchObject({
      problem: expect.stringContaining('also serves the cluster other'),
    });
    await prod.moveToRelease();
    expect(await rpms()).toBe(`etcd ${v34}`);
    await other.moveToRelease();
    expect([await rpms(), await service()]).toEqual(['', member]);
  });

  test("leaves a package that is not Quorate's", async () => {
    await on(`rpm -i --noscripts /srv/rpms/*/etcd-${v34}-*.rpm`);
    const prod = cluster('prod');
    expect(await prod.install()).toMatchObject({ version: v34 });
    await prod.moveToRelease();
    expect(await rpms()).toBe(`etcd ${v34}`);
    await on('rpm -e --noscripts etcd');
  });

  test("names a missing key, and not the repository's settings", async () => {
    await on('sed -i s/gpgcheck=0/gpgcheck=1/ /etc/yum.repos.d/lab.repo');
    onTestFinished(async () => void (await on('sed -i s/gpgcheck=1/gpgcheck=0/ /etc/yum.repos.d/lab.repo')));
    const prod = cluster('prod');
    const complaint = await prod.install(v34).then(() => 'installed', String);
    expect(complaint).toContain('gpgkey');
    expect(complaint).not.toMatch(/hidden|username/);
    await prod.moveToRelease();
  });

  test('unpacks without root', async () => {
    const laptop = cluster('laptop', false);
    expect(await on(`${(await laptop.install()).etcdctl} version`)).toContain(v35);
    expect(await rpms()).toBe('');
    await laptop.moveToRelease();
  });
});

describe('Homebrew', () => {
  const kegs = () => on('ls /opt/homebrew/Cellar/etcd 2>/dev/null || true');

  beforeAll(async () => {
    await lab.on(
      1,
      `mkdir -p /opt/homebrew/bin; cat >/opt/homebrew/bin/brew; echo ${v34} >/opt/homebrew/stable; chown -R ops /opt/homebrew
      printf '#!/bin/sh\\necho Darwin\\n' >/usr/local/bin/uname; chmod +x /opt/homebrew/bin/brew /usr/local/bin/uname`,
      readFileSync(new URL('../stand-ins/brew', import.meta.url), 'utf8'),
    );
  });

  test('unpacks the bottle without root', async () => {
    expect(await cluster('mac', false).install()).toMatchObject({ version: v34, origin: 'Homebrew (etcd)' });
    expect(await kegs()).toBe('');
  });

  test('runs as its owner to install, upgrade and remove', async () => {
    const prod = cluster('prod');
    expect(await prod.inspect(v35)).toMatchObject({ problem: `Homebrew has no etcd ${v35}; it has ${v34}` });
    const { program } = await prod.install();
    expect(await on(`stat -c %U ${program}`)).toBe('root');
    await on(`echo ${v35} >/opt/homebrew/stable`);
    expect(await prod.inspect()).toMatchObject({ version: v34, installed: true });
    expect(await prod.install('latest')).toMatchObject({ version: v35 });
    expect(await kegs()).toBe(`${v34}_1\n${v35}_1`);
    await prod.moveToRelease();
    expect(await kegs()).toBe('');
  });
});
