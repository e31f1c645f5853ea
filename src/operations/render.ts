import { checkMemberNames } from '../plan/members/start-stop.js';
import type { RenderedFile } from '../report/render.js';
import { renderMember } from '../report/render.js';
import type { Spec } from '../spec/types.js';

/** The files that hosts would get, for one member or all. */
export function renderFiles(spec: Spec, only: string | undefined): RenderedFile[] {
  checkMemberNames(spec, only === undefined ? [] : [only]);
  const members = spec.etcd.members.filter(({ name }) => name === (only ?? name));
  return members.flatMap((member) => renderMember(spec, member));
}
