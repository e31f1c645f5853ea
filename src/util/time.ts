import { setTimeout as sleep } from 'node:timers/promises';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const DAY = 24 * 60 * MINUTE;

export { sleep };

/** The result of `work`, or the error that `onExpiry` returns if it takes too long. */
export async function within<T>(ms: number, work: Promise<T>, onExpiry: () => Error): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(onExpiry()), ms);
  });
  try {
    return await Promise.race([work, expiry]);
  } finally {
    clearTimeout(timer);
  }
}

/** A wait that has gone on for long is no longer polled at full pace, which adds a fortieth to it at most. */
export function pauseAfter(waitedMs: number, everyMs: number): number {
  return Math.max(everyMs, Math.min(waitedMs / 40, SECOND));
}

/** Repeats `attempt` while it fails in a way that may pass. Once the time is up, its last error stands. */
export async function retry<T>(
  attempt: () => Promise<T>,
  { forMs, everyMs, when = () => true }: { forMs: number; everyMs: number; when?: (error: unknown) => boolean },
): Promise<T> {
  const began = performance.now();
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!when(error) || performance.now() - began > forMs) throw error;
    }
    await sleep(pauseAfter(performance.now() - began, everyMs));
  }
}

/** `2026-12-25`, in UTC. */
export function dateOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** `20261225T093000Z`, for file names. */
export function compactTime(time: number): string {
  return new Date(time).toISOString().replace(/[-:]|\.\d+/g, '');
}
