import { hostVariableRemarks } from '../../model/host-variables.js';
import { warning } from './remarks.js';
import type { Evidence, Remark } from './types.js';

export function environment({ facts }: Evidence): Remark[] {
  return facts.nodes.flatMap((node) =>
    hostVariableRemarks(node).map(({ message, advice }) => warning(node.name, message, advice)),
  );
}
