import { listed } from '../util/data.js';
import type { Agreement } from './facts.js';

/** Completes a sentence that refuses, or warns. */
export function dissentOf({ differing, majority }: Agreement): string {
  return `the data of ${listed(differing)} differs${majority ? " from the majority's" : ', and no majority agrees'}`;
}
