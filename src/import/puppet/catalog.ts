import type { InputFile } from '../input.js';
import { IMPORT_LIMITS } from '../limits.js';
import type { Place } from '../model.js';
import type { Outside } from '../outside.js';
import { fatal } from '../remarks.js';
import type { Resource } from './declarations.js';
import { Facts } from './facts.js';
import type { EtcdClass } from './module.js';
import { FLAG_PARAMETERS, isParameter } from './parameters.js';
import { CATALOG_ROUTE } from './subset.js';
import type { Placed } from './values.js';
import { listText, Unknown, unsupported, type Value } from './values.js';

/** `puppet catalog` prints its notices before the JSON. */
const START = /^[ \t]*\{(?=\s*")/m;
/** A catalog holds every parameter, so these are no sign that anybody chose them. */
const UNCHOSEN =
  /^(strict_reconfig_check=false|config_file_path=.*|initial_cluster=(,?[^=,]+=http:\/\/localhost:(2380|7001)){2})$/;

type Json = { [key: string]: unknown };

export function isCatalog({ text }: InputFile): boolean {
  return (
    START.test(text) &&
    /"resources"\s*:\s*[[{]/.test(text) &&
    /"(catalog_uuid|edges|certname|classes|title)"\s*:/.test(text) &&
    !/"kind"\s*:\s*"Pod"/.test(text)
  );
}

/** The class `etcd` and the keys in a compiled catalog. */
export function readCatalog(file: InputFile, outside: Outside): { etcd?: EtcdClass; keys: Resource[] } {
  const document = parsed(file);
  // Puppet 3 and PuppetDB each wrap a level in `data`.
  const catalog = isJson(document.data) ? document.data : document;
  const listed = isJson(catalog.resources) ? catalog.resources.data : catalog.resources;
  const resources = (Array.isArray(listed) ? listed : []).filter(isJson);
  const locate = locator(file);
  const keys = resources
    .filter(({ type, exported }) => type === 'Etcd_key' && exported !== true)
    .map((each) => resourceOf(each, locate));
  const declared = resources.find(({ type, title }) => type === 'Class' && title === 'Etcd');
  if (!declared && keys.length === 0)
    throw fatal({ file: file.name }, 'this catalog has neither the class etcd nor an etcd_key', "Compile a member's.");
  if (!declared) return { keys };

  const etcd = resourceOf(declared, locator(file));
  for (const [name, { value }] of etcd.attributes) {
    const text = listText(value);
    if (isParameter(name) && (text === FLAG_PARAMETERS.get(name) || UNCHOSEN.test(`${name}=${text}`)))
      etcd.attributes.delete(name);
  }
  const written = resources.flatMap(({ type, parameters }) =>
    type === 'File' && isJson(parameters) && typeof parameters.content === 'string' ? parameters.content : [],
  );
  const renderedProxy = written.map((content) => /^ETCD_PROXY="?(\w+)/m.exec(content)?.[1]).find(Boolean);
  const node = catalog.name ?? catalog.certname;
  return {
    etcd: { ...etcd, renderedProxy, facts: new Facts(outside, typeof node === 'string' ? node : undefined) },
    keys,
  };
}

function parsed({ name, text }: InputFile): Json {
  try {
    return JSON.parse(text.slice(START.exec(text)?.index, text.lastIndexOf('}') + 1));
  } catch {
    // The parser's message quotes the text, which may hold secrets.
    throw fatal({ file: name }, 'this catalog is not valid JSON', CATALOG_ROUTE);
  }
}

function isJson(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Finds where a resource stands. Resources come in the file's order, so each search starts at the last. */
function locator(file: InputFile): (title: string) => Place {
  let from = 0;
  return (title) => {
    const at = file.text.indexOf(JSON.stringify(title), from);
    if (at !== -1) from = at;
    return file.placeAt(from);
  };
}

function resourceOf(
  { title, parameters, sensitive_parameters: sensitive }: Json,
  locate: (title: string) => Place,
): Resource {
  const name = typeof title === 'string' ? title : '';
  const place = locate(name);
  const attributes = Object.entries(isJson(parameters) ? parameters : {}).map(([key, json]): [string, Placed] => {
    const isSecret = Array.isArray(sensitive) && sensitive.includes(key);
    return [key, { value: fromJson(isSecret ? { __ptype: 'Sensitive' } : json, place, 0), place }];
  });
  return { title: name, attributes: new Map(attributes), place };
}

function fromJson(json: unknown, place: Place, depth: number): Value {
  if (depth > IMPORT_LIMITS.depth)
    return unsupported(`a value nested deeper than ${IMPORT_LIMITS.depth} levels`, place);
  if (Array.isArray(json)) return json.map((item) => fromJson(item, place, depth + 1));
  if (!isJson(json))
    return typeof json === 'string' || typeof json === 'number' || typeof json === 'boolean' ? json : null;
  if ('__ptype' in json)
    return new Unknown(unsupported('a Sensitive or Deferred value', place).causes, { secret: true });
  return new Map(Object.entries(json).map(([key, item]) => [key, fromJson(item, place, depth + 1)]));
}
