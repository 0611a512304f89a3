/** A clock that jumps to the next timer whenever no real I/O is in progress, so that a test never waits. */
export class VirtualClock {
  now = Date.UTC(2027, 0, 1);
  /** `busy` counts the network calls in progress. `held` counts those of them that a stand-in is delaying. */
  private busy = 0;
  private held = 0;
  private readonly timers = new Set<{ at: number; run: () => void }>();
  private isTicking = false;

  setTimeout(run, ms = 0) {
    const timer = { at: this.now + ms, run };
    this.timers.add(timer);
    this.wake();
    return timer;
  }

  clearTimeout(timer) {
    this.timers.delete(timer);
  }

  sleep(ms) {
    return new Promise<void>((resolve) => this.setTimeout(resolve, ms));
  }

  /**
   * Stops the clock during a network call. Call the returned function when the call ends, with `true` if the caller
   * timed out.
   */
  startCall() {
    this.busy++;
    return (gaveUp = false) => {
      this.busy--;
      if (gaveUp) this.held--;
      this.wake();
    };
  }

  /**
   * Lets the clock run although a call is in progress, until the returned function is called or the caller times out.
   */
  hold() {
    this.held++;
    this.wake();
    return () => void this.held--;
  }

  private wake() {
    if (this.isTicking) return;
    this.isTicking = true;
    setImmediate(() => {
      this.isTicking = false;
      if (this.busy > this.held || this.timers.size === 0) return;
      const next = [...this.timers].reduce((first, timer) => (timer.at < first.at ? timer : first));
      this.timers.delete(next);
      this.now = Math.max(this.now, next.at);
      next.run();
      this.wake();
    });
  }
}

export type Clock = Pick<VirtualClock, 'now' | 'sleep' | 'hold'>;

export const realClock: Clock = {
  get now() {
    return Date.now();
  },
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  hold: () => () => undefined,
};
