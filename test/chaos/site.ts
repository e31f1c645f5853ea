import { readFileSync } from 'node:fs';
import { etcdProgram, VERSIONS } from '../support/builds.js';
import type { Connection } from '../support/client.js';
import { etcdImage } from '../support/images.js';
import type { Lab } from '../support/lab.js';
import { CANNOT_START } from '../support/live.js';
import { certificate, type PairPaths, pemOf } from '../support/openssl.js';
import { output } from '../support/run.js';
import type { Workspace } from '../support/workspace.js';
import { type Shape, schemeOf, type TlsKind } from './shape.js';

export const SUPPLIED = { cert: '/etc/pki/cert.pem', key: '/etc/pki/key.pem', ca: '/etc/pki/ca.pem' };

const MOUNT = '[Mount]\nWhat=/disk\nWhere=/data\nType=none\nOptions=bind\n[Install]\nWantedBy=local-fs.target\n';

/** The lab as its owner sets it up: a CA of their own, which every kind of TLS trusts, lets clients in throughout. */
export class Site {
  private readonly ca: PairPaths;
  private readonly app: PairPaths;

  constructor(
    readonly lab: Lab,
    readonly workspace: Workspace,
  ) {
    const pair = (name: string) => ({ cert: workspace.path(`${name}.crt`), key: workspace.path(`${name}.key`) });
    [this.ca, this.app] = [pair('ca'), pair('app')];
  }

  /** Makes that CA, and gives each host a certificate from it and a mount for the data. */
  async supply(hosts: number[]) {
    const { lab, workspace } = this;
    await certificate(workspace.dir, 'ca', undefined);
    await certificate(workspace.dir, 'app', this.ca);
    const supplyOne = async (i: number) => {
      await lab.on(i, 'mkdir /disk; cat >/etc/systemd/system/data.mount; systemctl -q enable --now data.mount', MOUNT);
      const pair = await certificate(workspace.dir, lab.name(i), this.ca, { names: [lab.address(i)] });
      for (const [name, pem] of Object.entries({ ...pemOf(pair), ca: readFileSync(this.ca.cert, 'utf8') })) {
        await lab.on(i, `mkdir -p /etc/pki; cat >/etc/pki/${name}.pem`, pem);
      }
    };
    await Promise.all(hosts.map(supplyOne));
  }

  write({ hosts, version, runtime, clientTls, peerTls, peerPort, snapshotCount, dataDir, broken }: Shape) {
    const file = this.lab.spec(hosts, {
      version,
      runtime,
      peerPort,
      dataDir,
      tls: { client: this.tlsOf(clientTls), peer: this.tlsOf(peerTls) },
      options: { 'snapshot-count': snapshotCount },
      ...(runtime !== 'systemd' && { source: { type: 'image', archive: etcdImage(version) } }),
      ...(broken && CANNOT_START),
    });
    this.workspace.write(file);
  }

  /** Reaches the members wherever they are on the way between these shapes. */
  connection(...shapes: Shape[]): Connection {
    const hosts = shapes.flatMap((shape) => shape.hosts);
    const endpoints = shapes.flatMap((shape) => this.endpointsOf({ ...shape, hosts }));
    return { endpoints: [...new Set(endpoints)], ...pemOf(this.app), insecure: true };
  }

  endpointsOf({ hosts, clientTls }: Shape): string[] {
    return hosts.map((i) => `${schemeOf(clientTls)}://${this.lab.address(i)}:2379`);
  }

  /** The real etcdctl's JSON, with IDs as strings, since they do not fit a number. */
  async etcdctl(shape: Shape, ...args: string[]) {
    const tls = [`--cert=${this.app.cert}`, `--key=${this.app.key}`, '--insecure-skip-tls-verify'];
    const flags = [`--endpoints=${this.endpointsOf(shape)}`, '--dial-timeout=20s', '--command-timeout=30s', '-w=json'];
    const program = etcdProgram(VERSIONS.v35, 'etcdctl');
    const json = await output(program, [...flags, ...(shape.clientTls === 'none' ? [] : tls), ...args]);
    return JSON.parse(json.replace(/("\w*id":)(\d+)/gi, '$1"$2"'));
  }

  private tlsOf(type: TlsKind) {
    if (type === 'managed') return { type, trust: [this.ca.cert] };
    return type === 'files' ? { type, ...SUPPLIED } : type;
  }
}
