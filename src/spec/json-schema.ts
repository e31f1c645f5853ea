import { EXTENSION_KEY, fileSchema } from './schema/file.js';
import { type Form, type Key, type KindsForm, settingsOf } from './schema/form.js';

/** A map may be left empty. */
const MAP = ['object', 'null'];

/** The JSON Schema of `quorate.yaml`, for editors. Rules between keys are left to `quorate validate`. */
export function jsonSchema(): object {
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'quorate.yaml',
    ...exported(fileSchema.form),
    patternProperties: { [EXTENSION_KEY.source]: {} },
  };
}

function exported(form: Form): object {
  switch (form.kind) {
    case 'scalar':
      return form.editor;
    case 'list':
      return { anyOf: [{ type: 'array', items: exported(form.item) }, exported(form.item)] };
    case 'map':
      return {
        type: MAP,
        propertyNames: { type: 'string' },
        additionalProperties: exported(form.value),
        ...form.editor?.(),
      };
    case 'either':
      return { anyOf: form.forms.map(exported) };
    case 'kinds':
      return { anyOf: [{ enum: bareWords(form) }, ...Object.values(form.sections).map(exported)] };
    case 'section': {
      const keys = Object.entries(form.keys);
      return {
        type: MAP,
        properties: Object.fromEntries(keys.map(([name, key]) => [name, property(key)])),
        required: keys.filter(([, { required }]) => required).map(([name]) => name),
        additionalProperties: false,
      };
    }
  }
}

function property({ form, description, byDefault }: Key): object {
  return { ...exported(form), description: byDefault ? `${description} Default: ${byDefault}.` : description };
}

/** The kinds that need no setting, and so no map. */
function bareWords({ sections }: KindsForm): string[] {
  return Object.entries(sections)
    .filter(([, section]) => settingsOf(section).every(([, { required }]) => !required))
    .map(([type]) => type);
}
