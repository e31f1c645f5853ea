import { BOOTSTRAP_VARIABLES } from '../catalog/environment.js';
import { EVERY_VARIABLE, type HostVariable, type VariableSource } from '../model/host-variables.js';
import { withheldFrom } from '../runtimes/shield.js';

/** `env` is what the file gives the service, and `inherited` what its process has although its definition withholds it. */
export function hostVariablesOf(
  sources: VariableSource[],
  env: Record<string, string>,
  inherited: string[],
): HostVariable[] | undefined {
  const withheld = withheldFrom({ env });
  const unshielded = sources.some(({ name }) => name === EVERY_VARIABLE) ? withheld : [];
  const unstoppable = [EVERY_VARIABLE, ...BOOTSTRAP_VARIABLES, ...Object.keys(env), ...inherited, ...unshielded];
  const variables = [
    ...sources
      .map((source) => ({ ...source, prevails: unstoppable.includes(source.name) }))
      .filter(({ name, prevails }) => prevails || withheld.includes(name)),
    ...inherited
      .filter((name) => !sources.some((source) => source.name === name))
      .map((name) => ({ name, prevails: true })),
  ];
  return variables.length > 0 ? variables : undefined;
}
