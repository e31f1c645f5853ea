// A kubelet can be ready and still end the pods that it had, or start no new one.
import { PRINT_CONTAINERS, PRINT_SANDBOX_IMAGE } from '../../../kubeadm/containerd.js';
import type { NodeObject } from '../../../model/kubernetes/facts.js';
import { isFinished, nameOf, type Pod } from '../../../model/kubernetes/workloads.js';
import { firstFew } from '../../../util/data.js';
import { failure } from '../../../util/errors.js';
import { lines, sh } from '../../../util/shell.js';
import { MINUTE } from '../../../util/time.js';
import type { Note } from '../../world.js';
import type { Workbench } from './context.js';
import { awaitCalm } from './gate.js';

const PROBE = { namespace: 'kube-system', label: 'quorate/probe' };
/** Its image is on the node already. */
const PROBE_PATIENCE = 2 * MINUTE;
const RESTARTS_OF_A_CRASH_LOOP = 3;
export const SEE_JOURNAL = "See the kubelet's journal with `quorate logs`.";

/** The pods of one node, from before a change to after it. */
export class PodGate {
  private constructor(
    private readonly api: Workbench,
    private readonly bench: Workbench,
    private readonly object: NodeObject,
    private readonly before: Pod[],
    private readonly wasFull: boolean,
  ) {}

  static async open(api: Workbench, bench: Workbench, object: NodeObject): Promise<PodGate> {
    const [pods, running] = await Promise.all([api.pods(object.name), runningOn(bench)]);
    if (!pods)
      throw failure(
        'no-api',
        `the API does not list the pods of ${object.name}`,
        'See `quorate status`, and apply again.',
      );
    const own = pods.filter((pod) => !isFinished(pod) && !pod.labels[PROBE.label]);
    const strained =
      own.length >= (object.room ?? Number.POSITIVE_INFINITY) ||
      object.marks.taints.some((taint) => taint.includes('-pressure:'));
    // On a node that a killed run left half changed, that may be the change's doing.
    return new PodGate(
      api,
      bench,
      object,
      own.filter((pod) => works(pod, running)),
      strained && bench.node.intact,
    );
  }

  /** A kubelet takes its old pods before a new one, so by the time that one runs it has judged them all. */
  async pass(note: Note, watch: () => Promise<void>): Promise<void> {
    const { name } = this.object;
    const remove = sh`kubectl --request-timeout=10s -n ${PROBE.namespace} delete pod ${this.probeName} --ignore-not-found --wait=false >/dev/null 2>&1 || :`;
    try {
      const refusal = this.wasFull ? 'it had no room before either' : await this.startProbe();
      if (refusal) note(`no new pod was tried on ${name}: ${refusal}`);
      else await awaitCalm(() => watch().then(() => this.whyProbeWaits()), SEE_JOURNAL, PROBE_PATIENCE);
      await awaitCalm(() => watch().then(() => this.whyPodsAil()), SEE_JOURNAL);
    } finally {
      await this.api.run('delete the trial pod', remove);
    }
  }

  private get probeName(): string {
    return `quorate-probe-${this.object.name}`;
  }

  /** Gives the reason if the cluster's policies refuse it, which says nothing of the node. */
  private async startProbe(): Promise<string | undefined> {
    const image = (await this.bench.run("look at containerd's settings", PRINT_SANDBOX_IMAGE)).trim();
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: this.probeName, namespace: PROBE.namespace, labels: { [PROBE.label]: 'true' } },
      spec: {
        nodeName: this.object.name,
        // A node without a pod network can still start such a pod.
        hostNetwork: !this.object.ready,
        restartPolicy: 'Never',
        activeDeadlineSeconds: 600,
        terminationGracePeriodSeconds: 0,
        tolerations: [{ operator: 'Exists', effect: 'NoExecute' }],
        containers: [{ name: 'probe', image, imagePullPolicy: 'IfNotPresent' }],
      },
    };
    const script = lines(
      sh`kubectl -n ${PROBE.namespace} delete pod ${this.probeName} --ignore-not-found --timeout=30s >/dev/null 2>&1 </dev/null || :`,
      sh`said=$(kubectl --request-timeout=30s create --validate=false --filename=- 2>&1) || { echo "$said" | grep -E 'Forbidden|denied|webhook' || { echo "$said" >&2; exit 1; }; }`,
    );
    return (await this.api.feed('start a trial pod', script, [pod])).trim() || undefined;
  }

  private async whyProbeWaits(): Promise<string | undefined> {
    const { name } = this.object;
    const pods = await this.look();
    const probe = pods?.find((pod) => pod.name === this.probeName);
    if (probe?.phase === 'Running') return undefined;
    if (probe?.phase === 'Failed')
      throw failure('unhealthy', `${name} turns a new pod away: ${probe.complaint}`, SEE_JOURNAL);
    const selector = `involvedObject.name=${this.probeName},type=Warning`;
    const events = sh`kubectl --request-timeout=5s -n ${PROBE.namespace} get events --field-selector ${selector} -o jsonpath=${'{.items[-1:].message}'} 2>/dev/null | cut -c 1-400`;
    return `no new pod starts on ${name}: ${(await this.api.run('read the events', events)).trim() || 'the kubelet has not said why'}`;
  }

  /** Throws for a pod that will not come back by itself. */
  private async look(): Promise<Pod[] | undefined> {
    const pods = await this.api.pods(this.object.name);
    for (const old of this.before) {
      const now = pods?.find((pod) => nameOf(pod) === nameOf(old));
      const ended = now?.phase === 'Failed' && (now.complaint || old.owner?.kind !== 'Job');
      if (now && !now.ends && (ended || now.restarts >= old.restarts + RESTARTS_OF_A_CRASH_LOOP))
        throw failure(
          'unhealthy',
          `the pod ${nameOf(old)} no longer runs on ${this.object.name}: ${now.complaint || 'it keeps ending'}`,
          SEE_JOURNAL,
        );
    }
    return pods;
  }

  private async whyPodsAil(): Promise<string | undefined> {
    const [pods, running] = await Promise.all([this.look(), runningOn(this.bench)]);
    if (!pods) return 'the API does not answer';
    const ailing = this.before.filter((old) => {
      const now = pods.find((pod) => nameOf(pod) === nameOf(old) && !pod.ends);
      if (now) return !isFinished(now) && !works(now, running);
      // Pods are deleted all the time, but a DaemonSet also deletes those that the kubelet has turned away.
      return (
        old.owner?.kind === 'DaemonSet' && !pods.some((pod) => pod.owner?.id === old.owner?.id && works(pod, running))
      );
    });
    return ailing.length > 0
      ? `these pods no longer run on ${this.object.name}: ${firstFew(ailing.map(nameOf))}`
      : undefined;
  }
}

async function runningOn(bench: Workbench): Promise<string[]> {
  return (await bench.run('list the containers', PRINT_CONTAINERS)).split('\n');
}

function works({ ready, ends, containers }: Pod, running: string[]): boolean {
  return ready && !ends && containers.every((id) => running.includes(id));
}
