import { flawOf } from '../catalog/flaws.js';
import { userLayout } from '../catalog/layout.js';
import { atLeast, DEFAULT_VERSION } from '../catalog/version.js';
import { connect } from '../host/connect.js';
import type { HostReader } from '../host/host.js';
import { readerOf } from '../host/reader.js';
import { xdgHome } from '../util/xdg.js';
import { sourceOf } from './index.js';

const OLDEST_SUPPORTED = '3.3';

export interface Suggestion {
  source: 'path' | 'package' | 'release';
  /** Absent where the file had better leave it to the source. */
  version?: string;
}

/** A source that works on this machine without root. */
export async function suggestSource(): Promise<Suggestion> {
  const host = connect({ name: 'localhost', ssh: { sudo: false }, privileged: false });
  try {
    return await suggestFor(readerOf(host));
  } finally {
    await host.close();
  }
}

async function suggestFor(host: HostReader): Promise<Suggestion> {
  if (await supportedVersion('path', host)) return { source: 'path' };
  const version = await supportedVersion('package', host);
  if (!version) return { source: 'release', version: DEFAULT_VERSION };
  // A release with a known fault is not pinned, so that the file does not keep the distribution's next one out.
  return flawOf(version) ? { source: 'package' } : { source: 'package', version };
}

async function supportedVersion(type: 'path' | 'package', host: HostReader): Promise<string | undefined> {
  // No cluster can have this name, so nothing counts as installed already.
  const layout = userLayout('.new', xdgHome('STATE'));
  const offer = await sourceOf({ type }).inspect({ source: { type }, layout, privileged: false }, host);
  return 'version' in offer && atLeast(offer.version, OLDEST_SUPPORTED) ? offer.version : undefined;
}
