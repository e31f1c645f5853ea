/** What went wrong, as far as a script needs to know: it decides the exit code. */
export type ErrorKind = 'failed' | 'invalid' | 'refused';

/** An expected failure. `code` is stable, `message` names the cause and `hint` the way out. */
export class QuorateError extends Error {
  override readonly name: string = 'QuorateError';

  constructor(
    readonly kind: ErrorKind,
    readonly code: string,
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }
}

/** Something was tried and did not work. */
export function failure(code: string, message: string, hint: string): QuorateError {
  return new QuorateError('failed', code, message, hint);
}

/** The file or the command line is wrong. */
export function invalid(code: string, message: string, hint: string): QuorateError {
  return new QuorateError('invalid', code, message, hint);
}

/** Going on would be unsafe, and nothing has been changed. */
export function refusal(code: string, message: string, hint: string): QuorateError {
  return new QuorateError('refused', code, message, hint);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Why a source cannot serve a host. */
export interface Obstacle {
  problem: string;
  hint: string;
}
