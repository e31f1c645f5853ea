// What one API server writes, every other has to accept. So they all learn to accept it before the first writes it.
import type { KubeFacts } from '../../model/kubernetes/facts.js';
import { absentControlPlanes, runningControls } from '../../model/kubernetes/queries.js';
import { type ClusterSettings, issuersOf } from '../../model/kubernetes/settings.js';
import { ISSUER } from '../../spec/kubernetes/flags.js';
import { union } from '../../util/data.js';

type Trait = (cluster: ClusterSettings) => boolean;

/** The settings that come next on the way to these. */
export function staged(kube: KubeFacts, wanted: ClusterSettings): ClusterSettings {
  const running = runningControls(kube).map(({ cluster }) => cluster);
  const mayWrite = (accepts: Trait, writes: Trait): boolean =>
    running.length === 0 || running.some(writes) || (running.every(accepts) && absentControlPlanes(kube).length === 0);

  const encrypts = mayWrite(
    ({ encryption }) => encryption !== undefined,
    ({ encryption }) => encryption === 'written',
  );
  const encryption = wanted.encryption && (encrypts ? 'written' : 'readable');

  const listed = issuersOf(wanted);
  const [goal = ''] = listed;
  const signs = mayWrite(
    (own) => issuersOf(own).includes(goal),
    (own) => issuersOf(own)[0] === goal,
  );
  const [signer = goal] = signs ? listed : running.flatMap(issuersOf);
  // A pod can keep its token for a year, and a former issuer's are signed with the same key, so none is ever dropped.
  const others = union(listed, ...running.map(issuersOf), kube.keys?.footprint?.issuers ?? []).filter(
    (own) => own !== signer,
  );
  const repeats = [
    ...(wanted.repeats ?? []).filter(({ flag }) => flag !== ISSUER),
    ...others.map((value) => ({ component: 'apiServer' as const, flag: ISSUER, value })),
  ];
  const apiServer = { ...wanted.args.apiServer, ...(signer !== goal && { [ISSUER]: signer }) };
  return {
    ...wanted,
    encryption,
    args: { ...wanted.args, apiServer },
    repeats: repeats.length > 0 ? repeats : undefined,
  };
}
