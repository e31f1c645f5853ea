import { BlockList, isIP } from 'node:net';
import { failure } from '../../util/errors.js';

/** The proxy that the environment names for a download. As with curl, only NO_PROXY exempts a host. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): URL | undefined {
  const setting = (name: string): string => (env[name.toLowerCase()] || env[name] || '').trim();
  const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const value = setting(variable);
  const exemptions = setting('NO_PROXY')
    .toLowerCase()
    .split(/[\s,]+/);
  if (value === '' || exemptions.some((entry) => exempts(entry, url))) return undefined;

  const text = value.includes('://') ? value : `http://${value}`;
  if (/^https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  throw failure(
    'proxy-invalid',
    `${variable} is not the URL of an HTTP or HTTPS proxy`,
    `Set ${variable} and ${variable.toLowerCase()} to the form http://proxy.example:3128, or unset them.`,
  );
}

export function bareHost(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === 'https:' ? 443 : 80));
}

function exempts(entry: string, url: URL): boolean {
  if (entry === '*') return true;
  const host = bareHost(url);
  if (entry.includes('/') || isIP(entry)) return inRange(host, entry);
  const [, name, port] = /^(?:\*?\.)?\[?(.+?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  if (name === undefined || (port !== undefined && Number(port) !== portOf(url))) return false;
  return host === name || (!isIP(host) && host.endsWith(`.${name}`));
}

function inRange(host: string, range: string): boolean {
  const [network = '', length] = range.split('/');
  if (!isIP(host) || isIP(host) !== isIP(network)) return false;
  const [family, bits] = isIP(host) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  if (length !== undefined && !(/^\d+$/.test(length) && Number(length) <= bits)) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(length ?? bits), family);
  return list.check(host, family);
}
