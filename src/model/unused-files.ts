// Once new settings are recorded as working, what only the earlier ones used is deleted.
import { same } from '../util/data.js';
import type { MemberInstance } from './facts.js';
import { issuedPair, pairOf, type Settings, SIDES, trustOf, trustPath } from './settings.js';

/** The keys and CA bundles that stay in the member's folder. */
export function pemFilesOf(settings: Settings): string[] {
  const { folder, client } = settings;
  const managed = pairOf(client)?.cert === issuedPair(folder, 'client').cert;
  return [
    ...SIDES.flatMap((side) => [trustPath(folder, trustOf(settings[side])), pairOf(settings[side])?.cert ?? '']),
    ...(managed ? [issuedPair(folder, 'admin').cert] : []),
  ];
}

export function survivingLeaves({ leaves, record, settings }: MemberInstance): MemberInstance['leaves'] {
  if (!record?.good || !settings) return leaves;
  const used = pemFilesOf(settings);
  const stays = (path: string): boolean => !path.startsWith(`${settings.folder}/`) || used.includes(path);
  return Object.fromEntries(Object.entries(leaves).filter(([path]) => stays(path)));
}

/** The earlier settings, if their image goes. */
export function supersededImage({ record, settings }: MemberInstance): Settings | undefined {
  const good = record?.good;
  return good?.image && !same([good.image, good.runtime.type], [settings?.image, settings?.runtime.type])
    ? good
    : undefined;
}
