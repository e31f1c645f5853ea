import type { HostReader } from '../../host/host.js';
import {
  type Budget,
  isFinished,
  type Pod,
  type Requirement,
  type Volume,
  type Workloads,
} from '../../model/kubernetes/workloads.js';
import { lines, type Script } from '../../util/shell.js';
import { listIn, objectIn, parseRows, printRows } from './rows.js';

const POD_FIELDS = {
  namespace: '.metadata.namespace',
  name: '.metadata.name',
  node: '.spec.nodeName',
  kind: '.metadata.ownerReferences[?(@.controller==true)].kind',
  id: '.metadata.ownerReferences[?(@.controller==true)].uid',
  phase: '.status.phase',
  ready: '.status.conditions[?(@.type=="Ready")].status',
  created: '.metadata.creationTimestamp',
  ends: '.metadata.deletionTimestamp',
  labels: '.metadata.labels',
  nodeSelector: '.spec.nodeSelector',
  tolerations: '.spec.tolerations',
  emptyDirs: '.spec.volumes[?(@.emptyDir)].name',
  claims: '.spec.volumes[*].persistentVolumeClaim.claimName',
  containers: '.status.containerStatuses[*].containerID',
  restarts: '.status.containerStatuses[*].restartCount',
  complaint: '.status.message',
};

/** These need the `kubectl` function. With no node, the pods of all. */
export function printPods(node?: string): Script {
  return printRows(
    ['pods', '--all-namespaces', ...(node ? [`--field-selector=spec.nodeName=${node}`] : [])],
    Object.values(POD_FIELDS),
  );
}

export const PRINT_BUDGETS: Script = printRows(
  ['poddisruptionbudgets', '--all-namespaces'],
  ['.metadata.namespace', '.metadata.name', '.spec.selector', '.status.disruptionsAllowed'],
);

const PRINT_VOLUMES = printRows(
  ['persistentvolumes'],
  [
    '.metadata.name',
    '.status.phase',
    '.spec.claimRef',
    '.spec.nodeAffinity.required.nodeSelectorTerms',
    '.spec.local',
    '.spec.hostPath',
  ],
);

export async function readWorkloads(reader: HostReader, kubectl: Script): Promise<Workloads | undefined> {
  const ask = (script: Script): Promise<string> => reader.ask(lines(kubectl, script));
  const [pods, volumes, budgets] = await Promise.all([
    ask(printPods()).then(parsePods),
    ask(PRINT_VOLUMES).then(parseVolumes),
    ask(PRINT_BUDGETS).then(parseBudgets),
  ]);
  return pods && volumes && budgets && { pods: pods.filter((pod) => !isFinished(pod)), volumes, budgets };
}

export function parsePods(output: string): Pod[] | undefined {
  const words = (text: string): string[] => text.split(' ').filter(Boolean);
  return parseRows(output)?.map((row) => {
    const field = Object.fromEntries(
      Object.keys(POD_FIELDS).map((name, i) => [name, row[i] ?? '']),
    ) as typeof POD_FIELDS;
    const { namespace, name, node, kind, id, phase, complaint } = field;
    return {
      namespace,
      name,
      node,
      owner: kind ? { kind, id } : undefined,
      phase,
      ready: field.ready === 'True',
      created: Date.parse(field.created),
      ends: field.ends ? Date.parse(field.ends) : undefined,
      labels: objectIn(field.labels) as Pod['labels'],
      nodeSelector: objectIn(field.nodeSelector) as Pod['labels'],
      tolerations: listIn(field.tolerations),
      emptyDirs: words(field.emptyDirs),
      claims: words(field.claims),
      containers: words(field.containers).map((own) => own.replace(/^\w+:\/\//, '')),
      restarts: words(field.restarts).reduce((sum, count) => sum + Number(count), 0),
      complaint,
    };
  });
}

interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: Requirement[];
}

function requirementsOf({ matchLabels = {}, matchExpressions = [] }: Selector): Requirement[] {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...matchExpressions,
  ];
}

/** One without a selector covers no pod. */
export function parseBudgets(output: string): Budget[] | undefined {
  return parseRows(output)?.flatMap(([namespace = '', name = '', selector, allowed]) =>
    selector ? [{ namespace, name, selector: requirementsOf(objectIn(selector)), allowed: Number(allowed) }] : [],
  );
}

function parseVolumes(output: string): Volume[] | undefined {
  return parseRows(output)?.flatMap(([name = '', phase, claimed, affinity, local, hostPath]) => {
    const claim = objectIn<{ namespace: string; name: string }>(claimed);
    const terms = listIn<Selector & { matchFields?: Requirement[] }>(affinity).map((term) => [
      ...requirementsOf(term),
      // The only field is the node's name, which Quorate's nodes also have as this label.
      ...(term.matchFields ?? []).map((field) => ({ ...field, key: 'kubernetes.io/hostname' })),
    ]);
    const { path } = objectIn<{ path: string }>(local || hostPath);
    return phase === 'Bound' && (path || terms.length > 0)
      ? [{ name, claim: `${claim.namespace}/${claim.name}`, path, terms }]
      : [];
  });
}
