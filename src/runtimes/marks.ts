// Every definition on a host holds one of these. Rewording them would restart every member.
import type { ServiceRef } from '../model/service.js';

export const NOTICE = 'Written by Quorate. Edits here are undone.';

/** For a file in a place that others write to as well: it tells whose it is. */
export const markOf = ({ folder }: ServiceRef): string => `# Written by Quorate for ${folder}. Edits here are undone.`;
