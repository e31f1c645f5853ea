import { type Script, sh } from '../../util/shell.js';

/** sudo and logins without a terminal leave these out of PATH. */
const BREW_HOMES = ['/opt/homebrew/bin/brew', '/usr/local/bin/brew', '/home/linuxbrew/.linuxbrew/bin/brew'];

/** Sets `$brew`, to nothing where there is none. */
export const findBrew: Script = sh`
  for brew in "$(command -v brew || true)" ${BREW_HOMES} ''; do
    if [ -x "$brew" ]; then break; fi
  done`;

/** Debian packages dnf and Fedora packages apt, so having one proves little. */
const isRedHat = sh`grep -Eqs '^ID(_LIKE)?=.*(rhel|fedora|centos|amzn)' /etc/os-release`;

const printManager = sh`
  has() { command -v "$1" >/dev/null; }
  ${findBrew}
  rpm=
  if has rpm && { has dnf || has yum; }; then rpm=yes; fi
  if [ -n "$brew" ] && [ "$(uname -s)" = Darwin ]; then echo brew
  elif [ -n "$rpm" ] && ${isRedHat}; then echo dnf
  elif has apt-get && has dpkg-query; then echo apt
  elif [ -n "$rpm" ]; then echo dnf
  elif [ -n "$brew" ]; then echo brew
  fi`;

/** A condition that holds for one manager at most. */
export function usesManager(name: 'apt' | 'dnf' | 'brew'): Script {
  return sh`[ "$(${printManager})" = ${name} ]`;
}
