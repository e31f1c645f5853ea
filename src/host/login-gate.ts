/** sshd begins to drop logins at ten in flight, unless it is told otherwise. */
const MOST_LOGINS = 8;

/** The jump host on the way to a host, if any. Finding out takes a process, so it is asked only when it matters. */
export type Route = () => Promise<string | undefined>;

export type LoginOutcome = 'in' | 'dropped' | 'failed';

export interface Pass {
  /** Whether no other login was let through while this one was in flight. */
  readonly alone: boolean;
  leave(outcome: LoginOutcome): void;
}

/**
 * Bounds the logins in flight through jump hosts. Each drop halves the bound, and logins that are not dropped raise it
 * again, so it settles near what the jump host takes. A host that is reached directly never waits for another.
 */
export class LoginGate {
  private limit = MOST_LOGINS;
  private readonly inFlight = new Map<{ alone: boolean }, Promise<void>>();
  private readonly waiting: (() => void)[] = [];
  private readonly proven: Route[] = [];

  /** While there is room, the pass is given at once and not as a promise, so that ssh starts within this call. */
  enter(route: Route): Pass | Promise<Pass> {
    if (this.hasRoom()) return this.admit(route);
    return route().then((jumpHost) => {
      if (jumpHost === undefined) return { alone: true, leave: () => {} };
      return new Promise<Pass>((resolve) => {
        this.waiting.push(() => resolve(this.admit(route)));
        this.callWaiting();
      });
    });
  }

  /** Whether a login has got through the same jump host, counting those now in flight. */
  async hasLetOthersThrough(route: Route): Promise<boolean> {
    const own = await route();
    if (own === undefined) return false;
    await Promise.all(this.inFlight.values());
    for (const other of this.proven) if ((await other()) === own) return true;
    return false;
  }

  private hasRoom(): boolean {
    return this.inFlight.size < Math.floor(this.limit);
  }

  private admit(route: Route): Pass {
    let land = (): void => {};
    const pass = {
      alone: this.inFlight.size === 0,
      leave: (outcome: LoginOutcome): void => {
        this.inFlight.delete(pass);
        if (outcome === 'in') this.proven.push(route);
        this.limit =
          outcome === 'dropped' ? Math.max(1, this.limit / 2) : Math.min(MOST_LOGINS, this.limit + 1 / this.limit);
        land();
        this.callWaiting();
      },
    };
    for (const other of this.inFlight.keys()) other.alone = false;
    this.inFlight.set(
      pass,
      new Promise((resolve) => {
        land = resolve;
      }),
    );
    return pass;
  }

  private callWaiting(): void {
    while (this.hasRoom() && this.waiting.length > 0) this.waiting.shift()?.();
  }
}
