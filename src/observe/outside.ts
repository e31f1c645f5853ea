// The operator's machine as a client. A firewall that lets a host call itself, or its peers call it, shows only from here.

import { once } from 'node:events';
import { connect } from 'node:net';
import type { BrokenLink, MemberInstance } from '../model/facts.js';
import { isLoopback } from '../util/address.js';
import { SECOND } from '../util/time.js';
import { isOnTrial } from './service.js';

type Place = Pick<BrokenLink, 'address' | 'port'>;
type Answer = 'open' | 'closed' | 'silent';

/** Behind a bastion nothing ever answers, and that must not hold up a run. */
const OLD_PORT_TIMEOUT = 1.5 * SECOND;
const NEW_PORT_TIMEOUT = 5 * SECOND;

/** Holds a member's new client port to what its old one did. It lasts for a run, since the old port is gone after a restart. */
export class OutsideView {
  private readonly answered = new Map<string, Promise<boolean>>();

  /** `alone` says that no other machine has a member. Where one has, the new address may be a private network's. */
  async lossOf(node: MemberInstance, alone: boolean): Promise<Pick<BrokenLink, keyof Place | 'cause'> | undefined> {
    const started = isOnTrial(node);
    const old = started ? node.record?.good?.client : node.process && node.settings?.client;
    const wanted = started ? node.settings?.client : node.declared?.member.client;
    if (!old || !wanted || [old, wanted].some(({ address }) => isLoopback(address))) return undefined;
    const moves = old.address === wanted.address ? old.port !== wanted.port : alone;
    if (!moves || !(await this.hasAnswered(old))) return undefined;
    const cause = await call(wanted, NEW_PORT_TIMEOUT);
    // Until the member listens there, only silence shows that something is in the way.
    if (cause === 'open' || (cause === 'closed' && !started)) return undefined;
    return { address: wanted.address, port: wanted.port, cause };
  }

  private hasAnswered(place: Place): Promise<boolean> {
    const key = `${place.address} ${place.port}`;
    const answer = this.answered.get(key) ?? call(place, OLD_PORT_TIMEOUT).then((first) => first === 'open');
    this.answered.set(key, answer);
    return answer;
  }
}

async function call({ address, port }: Place, timeoutMs: number): Promise<Answer> {
  const socket = connect({ host: address, port });
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(timeoutMs) });
    return 'open';
  } catch (error) {
    return error instanceof Error && 'code' in error && error.code === 'ECONNREFUSED' ? 'closed' : 'silent';
  } finally {
    socket.destroy();
  }
}
