import type { Format } from '../format.js';
import { groupByProcess, type Identity, identityIn } from '../identity.js';
import type { InputFile } from '../input.js';
import type { Remark } from '../model.js';
import { fatal, stopAtErrors } from '../remarks.js';
import { topKeys } from '../yaml.js';
import { isCatalog, readCatalog } from './catalog.js';
import { keyOf } from './keys.js';
import { readLayer } from './layer.js';
import { type EtcdClass, instanceOf } from './module.js';
import { parameterOf } from './parameters.js';
import { parseManifest } from './parse.js';
import { compileSite } from './site.js';
import { CATALOG_ROUTE } from './subset.js';
import { listText, unknownIn } from './values.js';

const MANIFEST =
  /^[ \t]*(class\s*\{|(class|define)\s+[:\w]+\s*([({]|inherits\b)|node\s+(['"/]|[\w.-]+\s*[,{])|(include|contain|require)(\s+|\s*\(\s*)['"[]*[:a-z][:\w]*['"]?[ \t]*([,)\];}#]|$)|@{0,2}[a-z][:\w]*\s*\{\s*['"[$][^\n]{0,300}:|\$\w+\s*=|(create_resources|ensure_resource|hiera_include|lookup)\s*\(|(if|unless|case)\s[^\n]{0,300}\$[^\n]{0,300}\{)/m;

/** Manifests and Hiera data for the module puppet-etcd, and compiled catalogs. */
export const puppet: Format = {
  recognises: (file) =>
    isCatalog(file) ||
    (isManifest(file) ? /etcd/i.test(file.text) : topKeys(file).some((key) => /(^|::)etcd\w*::/.test(key))),
  accompanies: (file) => isManifest(file) || topKeys(file).length > 0,
  read(files, outside) {
    const remarks: Remark[] = [];
    const reading = { outside, remarks };
    const catalogs = files.filter(isCatalog).map((file) => readCatalog(file, outside));
    const sources = files.filter((file) => !isCatalog(file));
    const layers = sources.filter((file) => !isManifest(file)).map((file) => readLayer(file, remarks));
    const site = compileSite(sources.filter(isManifest).map(parseManifest), layers, reading);
    const classes = [...catalogs.flatMap(({ etcd }) => etcd ?? []), ...site.classes];
    const keys = [...catalogs.flatMap((catalog) => catalog.keys), ...site.keys].map((key) => keyOf(key, reading));
    if (classes.length === 0 && keys.length === 0) {
      stopAtErrors(remarks);
      const hint = `Name the manifest or the Hiera layer that does. ${CATALOG_ROUTE}`;
      throw fatal({ file: files[0]?.name ?? '' }, 'nothing here declares the class etcd for this node', hint);
    }
    const instances = groupByProcess(classes, identityOf).map((own) => instanceOf(own.reduce(overlay), reading));
    return { instances, keys, remarks };
  },
};

function isManifest(file: InputFile): boolean {
  const { text } = file;
  // A layer may hold a manifest as the value of a key, and a script or a template may look like one.
  const isYaml = /^(---|["']?[\w-]+(::[\w-]+)*["']?:(\s|$))/.test(text.replace(/^[ \t]*#.*/gm, '').trimStart());
  return !isYaml && !/^(#!(?!.*puppet)|\{[%#])/m.test(text.slice(0, text.search(MANIFEST) + 1)) && MANIFEST.test(text);
}

function identityOf({ place, attributes, facts }: EtcdClass): Identity {
  const stated = (flag: string): string | undefined => {
    const value = attributes.get(parameterOf(flag))?.value ?? null;
    return unknownIn(value) ? undefined : listText(value);
  };
  return identityIn(place.file, stated, { machine: facts.node });
}

function overlay(earlier: EtcdClass, later: EtcdClass): EtcdClass {
  return {
    ...(later.facts.node || !earlier.facts.node ? later : earlier),
    attributes: new Map([...earlier.attributes, ...later.attributes]),
  };
}
