import type { InputFile } from './input.js';
import { topKeys } from './yaml.js';

const COMPOSE_KEY = /^(version|name|services|volumes|networks|configs|secrets|include|x-.*)$/;

/** Files that often set etcd up, and that import does not read. */
const OTHER_TOOLS: [kind: string, signs: RegExp][] = [
  ['a cloud-init file', /^#cloud-config/],
  [
    'an Ansible inventory',
    /\bansible_(ssh_)?(host|user)\b|^\[(etcd|[\w-]+:(children|vars))\]|^all:\s+(hosts|children|vars):/m,
  ],
  ['an Ansible playbook', /^(- | {2})(hosts|tasks|roles):/m],
  ["a file of Ansible's variables", /^etcd_\w+:\s/m],
  ['a Terraform file', /^(resource|module|provider) +"/m],
  ['a Dockerfile', /^FROM +\S/m],
];

/** It has enough in common with a pillar or a script to be taken for one. */
export function isCompose(file: InputFile): boolean {
  if (!/[\s{"](image|build)"? *:/.test(file.text)) return false;
  const keys = topKeys(file);
  return keys.includes('services') && keys.every((key) => COMPOSE_KEY.test(key));
}

/** What a file is that no format recognises, if it can be told. */
export function otherToolOf(file: InputFile): string | undefined {
  return isCompose(file) ? 'a Compose file' : OTHER_TOOLS.find(([, signs]) => signs.test(file.text))?.[0];
}
