import { NOTICE } from './marks.js';

export type PlistValue = string | number | boolean | PlistValue[] | { [key: string]: PlistValue };

/** An XML property list. Its strings cannot hold control characters. */
export function plist(root: Record<string, PlistValue>): string {
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">',
    `<!-- ${NOTICE} -->`,
    '<plist version="1.0">',
    ...linesOf(root),
    '</plist>',
    '',
  ].join('\n');
}

function linesOf(value: PlistValue): string[] {
  if (typeof value === 'string') return [`<string>${escaped(value)}</string>`];
  if (typeof value === 'number') return [`<integer>${value}</integer>`];
  if (typeof value === 'boolean') return [`<${value}/>`];
  if (Array.isArray(value)) return nested('array', value.flatMap(linesOf));
  const entries = Object.entries(value).flatMap(([key, own]) => [`<key>${escaped(key)}</key>`, ...linesOf(own)]);
  return nested('dict', entries);
}

function nested(tag: string, content: string[]): string[] {
  return [`<${tag}>`, ...content.map((line) => `  ${line}`), `</${tag}>`];
}

function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
