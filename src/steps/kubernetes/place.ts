import type { KubeNode } from '../../model/kubernetes/facts.js';

export function inApi({ name, site }: KubeNode): InApi {
  return { host: site.host.name, member: name };
}

export function onSite(node: KubeNode): OnSite {
  return { ...inApi(node), machine: node.site.id };
}

/** Concerns the node of that name, and goes through the API. */
export interface InApi {
  host: string;
  member: string;
}

/** Runs on a node's host. */
export interface OnSite extends InApi {
  machine: string;
}
