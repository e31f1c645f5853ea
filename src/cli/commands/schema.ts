import { jsonSchema } from '../../spec/json-schema.js';
import { printJson } from '../output.js';

export function schema(): void {
  printJson(jsonSchema());
}
