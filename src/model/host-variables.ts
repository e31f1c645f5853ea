// Environment variables that a host has for a member, and that the cluster's file does not.
import { groupBy, listed, union } from '../util/data.js';

/** Stands for the name where a file clears the settings that make up the environment. */
export const EVERY_VARIABLE = '*';

export interface VariableSource {
  name: string;
  file: string;
}

export interface HostVariable {
  name: string;
  /** Unset where only the process shows it. */
  file?: string;
  /** Whether it reaches etcd. */
  prevails: boolean;
}

interface Subject {
  name: string;
  host: string;
  hostVariables?: HostVariable[];
}

export function hostVariableRemarks({
  name,
  host,
  hostVariables = [],
}: Subject): { message: string; advice: string }[] {
  return [true, false].flatMap((prevails) => {
    const variables = hostVariables.filter((variable) => variable.prevails === prevails);
    return [...groupBy(variables, ({ file = '' }) => file)].map(([file, group]) => {
      const names = union(group.map((variable) => variable.name));
      const what = listed(names);
      if (!file) {
        return {
          message: `${name} runs with ${what}, which ${host} adds to its environment`,
          advice: `Remove that from the settings of its init system or container engine, then run \`quorate restart ${name}\`.`,
        };
      }
      const effect = names.includes(EVERY_VARIABLE)
        ? `clears what Quorate sets of ${name}'s environment`
        : prevails
          ? `sets ${what} for ${name}, which Quorate cannot undo`
          : `sets ${what}, which Quorate keeps from ${name}`;
      return {
        message: `${file} on ${host} ${effect}`,
        advice: 'Remove that there. Variables go under `runtime.env`, and flags under `options`.',
      };
    });
  });
}

export function hostVariableWarnings(nodes: Subject[]): string[] {
  return nodes.flatMap(hostVariableRemarks).map(({ message, advice }) => `${message}. ${advice}`);
}
