import type { Listener } from '../model/host.js';
import { canonicalAddress, isIpAddress } from '../util/address.js';
import { union } from '../util/data.js';
import { type Script, sh } from '../util/shell.js';
import type { HostReader } from './host.js';

export async function readListeners(host: HostReader): Promise<Listener[]> {
  // /proc lists every connection as well, which takes long on a busy host.
  const output =
    await host.ask(sh`if [ -r /proc/net/tcp ]; then ss -ltn || grep -h ':0000 0A ' /proc/net/tcp /proc/net/tcp6
else netstat -anlW -p tcp | grep LISTEN; fi`);
  const fromProc = [...output.matchAll(/^ *\d+: (\w+):(\w+) /gm)].map(([, address = '', port = '']) => ({
    address: decodeProcAddress(address),
    port: Number.parseInt(port, 16),
  }));
  const fromSs = [...output.matchAll(/^LISTEN +\d+ +\d+ +(\S+):(\d+) /gm)].map(([, address = '', port]) => ({
    address:
      address === '*' ? '::' : canonicalAddress(address.replace(/%[^\]]*/, '').replace(/^\[::ffff:([\d.]+)\]$/, '$1')),
    port: Number(port),
  }));
  const bsdRows = output.matchAll(/^tcp(\d*) +\d+ +\d+ +([^\s%]+)(?:%\w+)?\.(\d+) /gm);
  const fromNetstat = [...bsdRows].map(([, family = '', address = '', port]) => ({
    address: address === '*' ? (family.includes('6') ? '::' : '0.0.0.0') : canonicalAddress(address),
    port: Number(port),
  }));
  return [...fromSs, ...fromProc, ...fromNetstat];
}

/** The kernel prints an address as little-endian words of four bytes. */
function decodeProcAddress(hex: string): string {
  const bytes = Buffer.from(hex, 'hex').swap32();
  const text = bytes.toString('hex');
  if (bytes.length === 4 || text.startsWith('00000000000000000000ffff')) return bytes.subarray(-4).join('.');
  return canonicalAddress(text.replace(/(.{4})(?=.)/g, '$1:'));
}

/** The addresses that the host can bind, unless there is no telling. */
export async function readAddresses(host: HostReader): Promise<string[] | undefined> {
  const output = await host.ask(sh`read -r any </proc/sys/net/ipv4/ip_nonlocal_bind
[ "$any" = 1 ] || ip -o address || ifconfig -a`);
  const addresses = addressesIn(output, /\binet6? (?:addr: ?)?([\da-f.:]+)/g);
  return addresses.length > 0 ? addresses : undefined;
}

/** The addresses that the host's connections to these others come from. */
export async function readSourceAddresses(host: HostReader, targets: string[]): Promise<string[]> {
  const [addresses, names] = [targets.filter(isIpAddress), targets.filter((target) => !isIpAddress(target))];
  const output = await host.ask(sh`command -v getent >/dev/null || { ${bsdSources(targets)}; exit; }
{
  for address in ${addresses}; do echo "route get $address"; done
  for name in ${names}; do getent ahosts "$name" | sed -n 's/^\([^ ]*\) *STREAM.*/route get \1/p'; done
} | ip -force -batch -`);
  return addressesIn(output, /\bsrc ([\da-f.:]+)/g);
}

/** BSD's route names only the interface, whose first IPv4 address is the one that connections come from. */
function bsdSources(targets: string[]): Script {
  return sh`for target in ${targets.filter((target) => !target.includes(':'))}; do
  interface=$(route -n get "$target" | sed -n 's/^ *interface: //p')
  [ "\${interface:-lo0}" = lo0 ] || ifconfig "$interface" | sed -n 's/^[[:space:]]*inet /src /p' | head -n 1
done`;
}

function addressesIn(output: string, pattern: RegExp): string[] {
  return union([...output.matchAll(pattern)].map(([, address = '']) => canonicalAddress(address)).filter(isIpAddress));
}
