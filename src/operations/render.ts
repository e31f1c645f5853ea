import type { RenderedFile } from '../report/render.js';
import { renderMember } from '../report/render.js';
import { renderNode } from '../report/render-node.js';
import type { Spec } from '../spec/types.js';
import { splitNames } from './names.js';

/** The files that hosts would get, for one member or node, or for all. */
export function renderFiles(spec: Spec, only: string | undefined): RenderedFile[] {
  const { etcd, kubernetes } = spec;
  const nodes = only === undefined ? (kubernetes?.nodes ?? []) : splitNames(spec, [only]).nodes;
  return [
    ...etcd.members.filter(({ name }) => name === (only ?? name)).flatMap((member) => renderMember(spec, member)),
    ...nodes.flatMap((node) => (kubernetes ? renderNode(spec, kubernetes, node) : [])),
  ];
}
