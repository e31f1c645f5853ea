import { identityOf, isContainer, labelOf, type ObjectRef } from '../../model/kubernetes/manifests.js';
import { failure } from '../../util/errors.js';
import { lines, sh } from '../../util/shell.js';
import { MINUTE } from '../../util/time.js';
import type { ApiHost } from './objects.js';
import { END, parseRows } from './rows.js';

/** What Kubernetes puts into every namespace, or makes for other objects without naming them as its owner. */
const INCIDENTAL = /^(Event|Endpoints|PodMetrics) |^ServiceAccount .*\/default$|^ConfigMap .*\/kube-root-ca\.crt$/;

const ROW =
  'jsonpath={range .items[*]}{.apiVersion}{"\\t"}{.kind}{"\\t"}{.metadata.namespace}{"\\t"}{.metadata.name}{"\\t"}{.metadata.ownerReferences[0].uid}{"\\n"}{end}';

/** What else would go with each of the namespaces and definitions that have left the manifests, by their identity. */
export async function readOccupants(
  { host, kubectl }: ApiHost,
  departed: ObjectRef[],
): Promise<Record<string, string[]>> {
  const leaving = new Set(departed.map(identityOf));
  const occupants: Record<string, string[]> = {};
  for (const container of departed.filter(isContainer)) {
    const script =
      container.kind === 'Namespace'
        ? // An aggregated API that is down makes the first call fail, and holds nothing in etcd.
          sh`kinds=$(kubectl api-resources --namespaced --verbs=list -o name 2>/dev/null | paste -s -d , -)
kubectl get "$kinds" --namespace ${container.name} -o ${ROW}`
        : sh`kubectl get ${container.name} --all-namespaces -o ${ROW}`;
    const purpose = `list what is in ${labelOf(container)}`;
    const rows = parseRows(await host.run(lines(kubectl, script, sh`echo ${END}`), { purpose, timeoutMs: 5 * MINUTE }));
    if (!rows) throw failure('host-command', `could not ${purpose}`, 'See `quorate doctor`.');
    occupants[identityOf(container)] = rows.flatMap(([apiVersion = '', kind = '', namespace, name = '', owner]) => {
      const ref = { apiVersion, kind, name, namespace: namespace === 'default' ? undefined : namespace || undefined };
      // What has an owner goes with that, which is listed itself.
      const isOwn = leaving.has(identityOf(ref)) || (owner && container.kind === 'Namespace');
      return isOwn || INCIDENTAL.test(labelOf(ref)) ? [] : [labelOf(ref)];
    });
  }
  return occupants;
}
