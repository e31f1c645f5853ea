import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';

export interface Traffic {
  connections: number;
  roundTrips: number;
}

/** How many round trips lie behind what one end of a connection has received. */
interface End {
  socket: Socket;
  depth: number;
}

/**
 * A slow link to a host's SSH port, as a TCP relay, because not every kernel has netem. It counts round trips without
 * reading the traffic: each connection adds its longest chain of messages that were sent after the one before had come.
 */
export class Link {
  private readonly server: Server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) =>
    this.relay(socket),
  );
  private operators: End[] = [];

  constructor(
    readonly address: string,
    private readonly roundTripMs: number,
  ) {}

  /** Gives the port on 127.0.0.1. */
  async open(): Promise<number> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return (this.server.address() as AddressInfo).port;
  }

  close() {
    this.server.close();
  }

  /** What has passed since the last call. */
  take(): Traffic {
    const ends = this.operators.splice(0);
    return { connections: ends.length, roundTrips: ends.reduce((sum, { depth }) => sum + depth, 0) };
  }

  private relay(socket: Socket) {
    // TCP's own handshake is the first round trip, and neither end is heard before it is over.
    const operator = { socket, depth: 1 };
    const host = { socket: connect({ host: this.address, port: 22, allowHalfOpen: true, noDelay: true }), depth: 2 };
    this.operators.push(operator);
    setTimeout(() => this.carry(operator, host, 1), this.roundTripMs);
    setTimeout(() => this.carry(host, operator, 0), this.roundTripMs * 1.5);
    for (const end of [operator, host]) end.socket.on('error', () => {});
  }

  private carry(from: End, to: End, step: number) {
    const later = (deliver: () => void) => setTimeout(deliver, this.roundTripMs / 2);
    from.socket.on('data', (chunk) => {
      const depth = from.depth + step;
      later(() => {
        to.depth = Math.max(to.depth, depth);
        to.socket.write(chunk);
      });
    });
    for (const event of ['end', 'close']) from.socket.on(event, () => later(() => to.socket.end()));
  }
}
