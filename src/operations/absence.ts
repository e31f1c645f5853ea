import type { UnreachableMember } from '../model/facts.js';
import { failure, type QuorateError } from '../util/errors.js';

export function absenceError({
  code,
  message,
  hint,
}: Pick<UnreachableMember, 'code' | 'message' | 'hint'>): QuorateError {
  return failure(code, message, hint);
}
