const [INSIDE, IS_SHUT] = [0, 1];
const LONGEST_WAIT_MS = 2000;

/**
 * A thread that is ended inside a call to libsignal aborts its whole process, and `process.exit()` ends every thread.
 * So threads call it only inside this gate, and an exiting process shuts the gate and waits for them to leave.
 */
export class Gate {
  constructor(readonly shared = new Int32Array(new SharedArrayBuffer(8))) {}

  /** Does nothing once the gate is shut. */
  async inside(work: () => Promise<void>): Promise<void> {
    Atomics.add(this.shared, INSIDE, 1);
    try {
      if (Atomics.load(this.shared, IS_SHUT) === 0) await work();
    } finally {
      if (Atomics.sub(this.shared, INSIDE, 1) === 1) Atomics.notify(this.shared, INSIDE);
    }
  }

  /** Blocks until nobody is inside. */
  shut(): void {
    Atomics.store(this.shared, IS_SHUT, 1);
    for (let inside; (inside = Atomics.load(this.shared, INSIDE)) > 0;) {
      if (Atomics.wait(this.shared, INSIDE, inside, LONGEST_WAIT_MS) === 'timed-out') return;
    }
  }
}
