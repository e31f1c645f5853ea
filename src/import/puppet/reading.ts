import type { Remark } from '../model.js';
import type { Outside } from '../outside.js';
import type { Cause } from './values.js';

export interface Reading {
  outside: Outside;
  remarks: Remark[];
}

/** Reports the errors among the causes, and asks for the values. */
export function insist(causes: Cause[], { outside, remarks }: Reading): void {
  for (const cause of causes) {
    if (typeof cause === 'string') outside.need(cause);
    else remarks.push(cause);
  }
}
