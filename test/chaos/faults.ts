import type { Lab } from '../support/lab.js';
import type { Running } from '../support/run.js';
import { type Fault, HOSTS } from './rounds.js';

const DROP_SSH = `for pid in $(ss -Htnp state established 'sport = :22' | grep -o 'pid=[0-9]*' | cut -d= -f2 | sort -u); do
  kill -KILL "$pid" 2>/dev/null || :
done`;

const NO_DISK = '/run/systemd/system/data.mount.d/absent.conf';
const UNMOUNT = `mkdir -p $(dirname ${NO_DISK}); printf '[Unit]\\nAssertPathExists=/nowhere\\n' >${NO_DISK}
systemctl daemon-reload; systemctl stop data.mount`;

/** Injects one round's faults, and heals them. */
export class Faults {
  readonly struck: Fault[] = [];
  /** The addresses of the hosts that their peers cannot reach now, whatever listens there. */
  readonly severed = new Set<string>();
  private readonly cures: (() => Promise<unknown>)[] = [];

  constructor(private readonly lab: Lab) {}

  async strike(fault: Fault, run?: Running) {
    const { lab } = this;
    this.struck.push(fault);
    switch (fault.kind) {
      case 'kill':
        return run?.kill('SIGKILL');
      case 'interrupt':
        return run?.killGroup('SIGINT');
      case 'drop-ssh':
        return void (await lab.on(fault.host, DROP_SSH));
      case 'crash':
        this.cures.push(() => lab.boot(fault.host));
        return lab.crash(fault.host);
      case 'fill':
        this.cures.push(() => lab.free(fault.host));
        return lab.fill(fault.host, fault.spareKib);
      case 'unmount':
        this.cures.push(() => lab.on(fault.host, `rm ${NO_DISK}; systemctl daemon-reload; systemctl start data.mount`));
        return void (await lab.on(fault.host, UNMOUNT));
      case 'one-way':
        this.cures.push(() => this.shutPeerPort(fault.host, 'delete'));
        return this.shutPeerPort(fault.host, 'add');
      case 'cut':
        await lab.cut(fault.host);
        return this.sever(fault.host, () => lab.mend(fault.host));
      case 'partition':
        await this.blackholes(fault.host, 'add');
        return this.sever(fault.host, () => this.blackholes(fault.host, 'delete'));
    }
  }

  async heal() {
    this.severed.clear();
    // Last first, since a cure may need a host that a later fault took down.
    for (const cure of this.cures.splice(0).reverse()) await cure();
  }

  private sever(host: number, cure: () => Promise<unknown>) {
    this.severed.add(this.lab.address(host));
    this.cures.push(cure);
  }

  /** The other hosts cannot dial this one's peer port, while it still dials theirs. One that has crashed forgets it. */
  private async shutPeerPort(host: number, verb: 'add' | 'delete') {
    const rule = `ip rule ${verb} to ${this.lab.address(host)} dport 2380-2390 blackhole`;
    const results = await Promise.all(HOSTS.filter((i) => i !== host).map((i) => this.lab.attempt(i, rule)));
    if (results.every(({ code }) => code !== 0)) throw new Error(results[0].stderr);
  }

  /** Parts the host from the other hosts, while Quorate and the clients still reach it. */
  private blackholes(host: number, verb: 'add' | 'delete') {
    const others = HOSTS.filter((i) => i !== host).map((i) => this.lab.address(i));
    return this.lab.on(host, others.map((address) => `ip route ${verb} blackhole ${address}`).join('\n'));
  }
}
