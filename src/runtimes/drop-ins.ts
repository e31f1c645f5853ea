// What the drop-ins of others do to a unit.
import { EVERY_VARIABLE, type VariableSource } from '../model/host-variables.js';
import { type Script, sh } from '../util/shell.js';

const UNIT_FOLDERS = ['/etc', '/run', '/usr/local/lib', '/usr/lib', '/lib'].map((root) => `${root}/systemd/system`);

/**
 * Prints `Override=FILE` for a drop-in that replaces the command, and `Sets=NAME FILE` for each variable that one sets,
 * itself or through an environment file. Values may be secrets, and stay on the host.
 */
export function describeDropIns(unit: string): Script {
  const folders = UNIT_FOLDERS.flatMap((folder) => [`${folder}/${unit}.d`, `${folder}/service.d`]);
  return sh`seen=/
sets() { while read -r name; do printf 'Sets=%s %s\n' "$name" "$1"; done; }
values() { sed -e :a -e '/\\$/N; s/\\\n/ /; ta' "$file" | sed -n "s/^[[:space:]]*$1[[:space:]]*=[[:space:]]*/ /p"; }
for folder in ${folders}; do for file in "$folder"/*.conf; do
  [ -e "$file" ] || continue
  case $seen in *"/\${file##*/}/"*) continue ;; esac
  seen=$seen\${file##*/}/
  grep -qE 'ExecStart|Environment' "$file" || continue
  [ -z "$(values ExecStart)" ] || printf 'Override=%s\n' "$file"
  ! grep -qE '^[[:space:]]*(Unset)?Environment(File)?[[:space:]]*=[[:space:]]*$' "$file" || echo ${EVERY_VARIABLE} | sets "$file"
  values Environment | grep -oE "[[:space:]][\"']?[A-Za-z_][A-Za-z0-9_]*=" | tr -cd 'A-Za-z0-9_\n' | sets "$file"
  values EnvironmentFile | while read -r pattern; do IFS=; for source in \${pattern#-}; do
    [ ! -f "$source" ] || sed -n 's/^[[:space:]]*\([A-Za-z_][A-Za-z0-9_]*\)[[:space:]]*=.*/\1/p' "$source" | sets "$source"
  done; unset IFS; done
done; done`;
}

export function variableSourcesIn(output: string): VariableSource[] {
  const [head = ''] = output.split('\nprocess ');
  return [...head.matchAll(/^Sets=(\S+) (.+)$/gm)].map(([, name = '', file = '']) => ({ name, file }));
}
