import { advertisedUrl } from '../../spec/types.js';
import { counted } from '../../util/data.js';
import { type Globals, readSpec } from '../globals.js';
import { printJson, show } from '../output.js';

export async function validate(globals: Globals): Promise<void> {
  const { name, etcd, kubernetes, warnings } = await readSpec(globals);
  const members = etcd.members.map((member) => ({
    name: member.name,
    host: member.host.name,
    peerUrls: [advertisedUrl(member.peer)],
    clientUrls: [...new Set([advertisedUrl(member.client), ...(member.client.alsoAdvertise ?? [])])],
    dataDir: member.dataDir,
  }));
  const nodes = kubernetes?.nodes.map(({ name: own, role, host }) => ({ name: own, role, host: host.name })) ?? [];
  const onTop = kubernetes ? `; ${counted(nodes.length, 'node')}, Kubernetes ${kubernetes.version}` : '';
  if (globals.json)
    printJson({
      name,
      version: etcd.version ?? null,
      members,
      kubernetes: kubernetes ? { version: kubernetes.version, nodes } : null,
      warnings,
    });
  else
    show(
      `${globals.file} is valid: ${name}, ${counted(members.length, 'member')}, etcd ${etcd.version ?? 'as its source has it'}${onTop}.`,
    );
}
