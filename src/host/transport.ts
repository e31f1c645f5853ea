import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, type NetConnectOpts, type Socket } from 'node:net';
import type { LoginGate } from './login-gate.js';
import { BOOTSTRAP } from './session.js';

export interface Usage {
  /** Set where programs or snapshots may pass, which is worth a slower start. */
  bulk?: boolean;
  /** Shared by the hosts that one command logs in to. */
  gate?: LoginGate;
}

/** A way to reach a machine. */
export interface Transport {
  /** Starts a shell running `BOOTSTRAP`. The first one carries the connection, and the others ride on it. */
  spawnShell(first: boolean): ChildProcessWithoutNullStreams;
  dial(address: string, port: number): Promise<Socket>;
  /** Readies the way for `dial`, where that takes time. */
  expect?(address: string, port: number): Promise<unknown>;
  /** What the transport itself has complained of. */
  log(): string;
  dispose(): void;
}

/** In a session of its own, so that Ctrl-C reaches Quorate alone and the run can end at a safe point. */
export function spawnDetached(program: string, args: string[]): ChildProcessWithoutNullStreams {
  return spawn(program, args, { detached: true });
}

export async function openSocket(options: NetConnectOpts): Promise<Socket> {
  const socket = connect(options);
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(5000) });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

export function localTransport(): Transport {
  return {
    spawnShell: () => spawnDetached('/bin/sh', ['-c', BOOTSTRAP]),
    dial: (host, port) => openSocket({ host, port, noDelay: true }),
    log: () => '',
    dispose: () => {},
  };
}
