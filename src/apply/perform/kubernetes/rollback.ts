import { failure, messageOf, QuorateError } from '../../../util/errors.js';

/** Does `work`. If that fails, `undo` goes back to what worked, and the run ends with an error that says how that went. */
export async function orBack(work: () => Promise<void>, undo: (() => Promise<void>) | undefined): Promise<void> {
  try {
    await work();
  } catch (cause) {
    if (!undo || !(cause instanceof QuorateError) || !['unhealthy', 'host-command'].includes(cause.code)) throw cause;
    await undo().catch((error: unknown) => {
      const message = `${cause.message}\nRolling back failed too: ${messageOf(error)}`;
      throw failure(cause.code, message, 'See `quorate doctor`. The next apply tries again.');
    });
    const message = `${cause.message}\nIt is back on its last working settings, and the run went no further.`;
    throw failure(cause.code, message, 'Correct the file, or the cause that is named, and apply again.');
  }
}
