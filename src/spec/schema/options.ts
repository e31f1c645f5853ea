import { OPTIONS, type OptionType } from '../../catalog/options/table.js';
import { LIMITS } from '../limits.js';
import { converted, listOf, mapOf, type Schema } from './build.js';
import { text } from './values.js';

export const flagText: Schema<string> = converted(listOf(text), (items) => items.join(','));

function editorType(type: OptionType): object {
  switch (type.kind) {
    case 'boolean':
      return { type: 'boolean' };
    case 'integer':
      return { type: type.unit ? ['integer', 'string'] : 'integer' };
    case 'word':
      return { enum: type.words };
    case 'list':
    case 'urls':
    case 'gates':
      return { type: ['array', 'string'], items: { type: 'string' } };
    default:
      return { type: ['string', 'number'] };
  }
}

function completions(): object {
  const properties = [...OPTIONS].map(([name, { type, since, removed, successor }]) => {
    const description = [
      `etcd's --${name}.`,
      since && `From ${since.join(' and ')}.`,
      removed && `Removed in ${removed}${successor ? `, for ${successor}` : ''}.`,
    ];
    return [name, { description: description.filter(Boolean).join(' '), ...editorType(type) }];
  });
  return { properties: Object.fromEntries(properties), additionalProperties: false };
}

/** Names and values are checked later, for each member, when the version is known. */
export const options: Schema<Record<string, string>> = mapOf(flagText, {
  example: 'snapshot-count: 10000',
  most: LIMITS.options,
  editor: completions,
});

export const extraOptions: Schema<Record<string, string>> = mapOf(flagText, {
  example: 'new-flag: value',
  most: LIMITS.options,
});
