import type { HostSpec } from '../spec/types.js';
import { failure, type QuorateError } from '../util/errors.js';

interface Cause {
  evidence: RegExp;
  code: string;
  message: string;
  hint: (login: string) => string;
}

const CAUSES: Cause[] = [
  {
    evidence: /spawn ssh ENOENT/,
    code: 'ssh-missing',
    message: 'there is no ssh on this machine',
    hint: () => "Install OpenSSH's client.",
  },
  {
    evidence: /REMOTE HOST IDENTIFICATION HAS CHANGED/,
    code: 'ssh-host-key',
    message: 'its SSH host key has changed',
    hint: (login) => `If the host was reinstalled, run \`${login}\` and follow what it says about known_hosts.`,
  },
  {
    evidence: /Host key verification failed/,
    code: 'ssh-host-key',
    message: 'its SSH host key is not known',
    hint: (login) => `Run \`${login}\` once and check the fingerprint, or add the key to known_hosts.`,
  },
  {
    evidence: /Permission denied \(|Too many authentication failures/,
    code: 'ssh-login',
    message: 'the SSH login was refused',
    hint: (login) => `Set ssh.user or ssh.identity, or load the key into ssh-agent, until \`${login}\` asks nothing.`,
  },
  {
    evidence: /administratively prohibited[^\n]*\s+stdio forwarding failed/,
    code: 'ssh-forwarding',
    message: 'its jump host refuses TCP forwarding',
    hint: (login) => `Set "AllowTcpForwarding local" in the jump host's sshd_config, until \`${login}\` works.`,
  },
  {
    evidence: /sudo: incorrect password/,
    code: 'sudo',
    message: 'sudo did not accept the password',
    hint: () => 'Check the variable that ssh.sudo.password.env names.',
  },
  {
    evidence: /sudo: (a password|interactive authentication) is required/,
    code: 'sudo',
    message: 'sudo wants a password',
    hint: () => 'Put it in a variable and set ssh: { sudo: { password: { env: NAME } } }, or log in as root.',
  },
  {
    evidence: /not in the sudoers|not allowed to (execute|run sudo)|may not run sudo|must have a tty|sudo:.* not found/,
    code: 'sudo',
    message: 'sudo was refused',
    hint: () => 'Let this login run any command through sudo, without requiretty, or log in as root.',
  },
];

/** Turns what ssh, sudo and the shell said before a connection ended into one message. */
export function diagnose(host: HostSpec, evidence: string): QuorateError {
  const { user, port, config } = host.ssh;
  const login = ['ssh', config && `-F ${config}`, port && `-p ${port}`, user ? `${user}@${host.name}` : host.name]
    .filter(Boolean)
    .join(' ');
  const cause = CAUSES.find((known) => known.evidence.test(evidence));
  if (cause) return failure(cause.code, `cannot use ${host.name}: ${cause.message}`, cause.hint(login));
  const said = evidence.split(/[\r\n]+/).filter((line) => line.trim() && !/open failed|^mm_|^mux_/.test(line));
  const reason = said.find((line) => line.startsWith('ssh: ')) ?? said.at(-1) ?? 'the connection ended';
  return failure('unreachable', `cannot reach ${host.name}: ${reason}`, `Check that \`${login}\` works.`);
}
