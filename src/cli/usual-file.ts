import { existsSync } from 'node:fs';

/** The file that is read without `-f`. */
export function usualFile(): string {
  return ['quorate.yaml', 'quorate.yml'].find((name) => existsSync(name)) ?? 'quorate.yaml';
}
