import type { Settings } from './settings.js';

/** What starts an etcd that is not Quorate's. */
export type Supervisor =
  /** `active` is false for a unit that is only in the way. */
  | { type: 'unit'; name: string; enabled: boolean; active: boolean }
  /** Docker's. `restart` is its restart policy, and `unmounted` the path of data that exists only within it. */
  | { type: 'container'; id: string; name: string; restart: string; unmounted?: string }
  /** `id` is its container's. */
  | { type: 'static-pod'; id: string; manifest: string; kubeadm: boolean }
  /** Nothing: it was started by hand. `command` is what `env` needs to do that again. */
  | { type: 'shell'; command: string[]; folder: string; account: string };

/** How a member ran before Quorate, and so what a takeover switches off and a rollback switches on. */
export interface Predecessor {
  /** The outermost first. None for a stopped member of which only the data was found. */
  supervisors: Supervisor[];
  /** Of its data, as `uid:gid`. */
  owner: string;
  /** Unset where there is no going back to it. */
  settings?: Settings;
}

/** A member that Quorate does not run. */
export interface Foreign extends Predecessor {
  /** Why it cannot be taken over while it runs. */
  obstacle?: string;
  /** The configuration management on its host. */
  agents: string[];
}
