import { PROXY_VARIABLES } from '../catalog/environment.js';
import { lines, sh } from '../util/shell.js';
import { engineRuntime } from './engine.js';

export const docker = engineRuntime({
  command: 'docker',
  units: ['docker.service'],
  flags: [],
  // The proxies in the client's config.json override an --env-file, and give way only to --env. A name alone takes the
  // client's own value, which keeps a proxy's password out of the arguments, and unsets the variable if there is none.
  withhold: ({ env }) =>
    lines(
      sh`for name in $withheld; do unset "$name"; set -- "$@" --env="$name"; done`,
      ...Object.entries(env)
        .filter(([name]) => PROXY_VARIABLES.includes(name))
        .map(([name, value]) => sh`export ${name}=${value}; set -- "$@" --env=${name}`),
    ),
});
