// macOS keeps accounts in Directory Services, and has neither getent nor useradd.
import { type Script, sh } from '../util/shell.js';

/** A condition. */
export const HAS_DIRECTORY_SERVICES: Script = sh`command -v dscl >/dev/null`;

export function printDarwinGroupId(group: string): Script {
  return sh`dscl /Search -read ${`/Groups/${group}`} PrimaryGroupID 2>/dev/null | sed -n 's/^PrimaryGroupID: //p'`;
}

/** Sets `$free`. IDs below 500 are not shown at login, and Apple hands out its own from the bottom. */
function findFreeId(kind: string, attribute: string): Script {
  return sh`taken=$(dscl . -list ${kind} ${attribute}); free=499
while printf '%s\n' "$taken" | grep -q "[[:space:]]$free$"; do free=$((free - 1)); done
[ $free -ge 200 ] || { echo ${`no system ID is free in ${kind}: create the account by hand`} >&2; exit 1; }`;
}

/** A record counts only once it has its ID, so that comes last, and a run that dies half way is finished by the next. */
export function createDarwinAccount(user: string, group: string): Script {
  const [userRecord, groupRecord] = [`/Users/${user}`, `/Groups/${group}`];
  return sh`gid=$(${printDarwinGroupId(group)})
if [ -z "$gid" ]; then
  ${findFreeId('/Groups', 'PrimaryGroupID')}
  gid=$free
  dscl . -create ${groupRecord} Password '*'
  dscl . -create ${groupRecord} PrimaryGroupID "$gid"
fi
if ! id ${user} >/dev/null 2>&1; then
  ${findFreeId('/Users', 'UniqueID')}
  dscl . -create ${userRecord} Password '*'
  dscl . -create ${userRecord} UserShell /usr/bin/false
  dscl . -create ${userRecord} NFSHomeDirectory /var/empty
  dscl . -create ${userRecord} IsHidden 1
  dscl . -create ${userRecord} PrimaryGroupID "$gid"
  dscl . -create ${userRecord} UniqueID "$free"
  dscacheutil -flushcache 2>/dev/null || :
fi`;
}
