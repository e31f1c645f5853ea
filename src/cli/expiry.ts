import { DAY } from '../util/time.js';
import type { Cell } from './table.js';

export function expiryCell(time: string | null, { dated = true } = {}): Cell {
  if (time === null) return '-';
  const days = Math.floor((Date.parse(time) - Date.now()) / DAY);
  const left = days < 0 ? 'expired' : `${days} d`;
  const text = dated ? `${time.slice(0, 10)} (${left})` : left;
  return days < 30 ? ['red', text] : text;
}
