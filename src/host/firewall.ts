import { sh } from '../util/shell.js';
import type { HostReader } from './host.js';

/** The name of what filters the host's traffic, if anything is seen to. A front end is named before its back end. */
export async function readFirewall(host: HostReader): Promise<string | undefined> {
  const found = await host.ask(sh`PATH=$PATH:/usr/sbin:/sbin
if firewall-cmd --state >/dev/null; then printf firewalld
elif ufw status | grep -q '^Status: active'; then printf ufw
elif iptables -S | grep -qE '^-[AP] (INPUT|OUTPUT) .*(DROP|REJECT)'; then printf iptables
elif nft list ruleset | grep -qwE 'drop|reject'; then printf nftables
elif pfctl -s info | grep -q '^Status: Enabled'; then printf pf
fi`);
  return found || undefined;
}
