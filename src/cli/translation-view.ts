import type { TranslatedFile } from '../operations/translation.js';
import { print, printJson } from './output.js';

export function showTranslation(file: TranslatedFile, json = false): void {
  if (json) printJson(file);
  else print(file.yaml.trimEnd());
}
