import { EventEmitter } from 'node:events';
import { connectClient, exposeClient } from 'sealstream/bridge';
import { inWorld } from 'sealstream/testing';

/** One end of a channel that needs no real time. It has the shape of Electron's MessagePortMain. */
class TestPort extends EventEmitter {
  peer!: TestPort;
  /** The frames that this end has posted. */
  readonly posted: any[] = [];
  /** Picks frames of this end to lose. */
  loses = (frame: any): boolean => !frame;
  private readonly queue: unknown[] = [];
  private running = false;

  postMessage(data: any) {
    const frame = data === 'close' ? { type: 'close' } : JSON.parse(data.json ?? data);
    this.posted.push(frame);
    if (!this.loses(frame)) this.peer.arrive(data);
  }
  arrive(data: unknown) {
    this.queue.push(data);
    queueMicrotask(() => this.drain());
  }
  start() {
    this.running = true;
    queueMicrotask(() => this.drain());
  }
  /** This end reads and answers nothing, as a frozen or dead page would, until it is started again. */
  freeze() {
    this.running = false;
  }
  close() {
    this.running = false;
  }
  private drain() {
    while (this.running && this.queue.length > 0) this.emit('message', { data: this.queue.shift() });
  }
}

export function testChannel() {
  const [hostPort, pagePort] = [new TestPort(), new TestPort()];
  [hostPort.peer, pagePort.peer] = [pagePort, hostPort];
  return { hostPort, pagePort };
}

/** A virtual world in which `window()` opens a page on Bob's real client. */
export function withWindows(test: (tools: any) => unknown) {
  return inWorld({ random: () => 0.5 }, async (world) => {
    const [alice, bob] = [await world.client('alice'), await world.client('bob')];
    const closers: (() => unknown)[] = [];
    const window = async (client = bob) => {
      const ports = testChannel();
      const exposed = exposeClient(client, ports.hostPort);
      const page = await connectClient(ports.pagePort);
      closers.push(page.close, () => exposed.unsubscribe());
      return { ...ports, exposed, page };
    };
    try {
      await test({ ...world, alice, bob, window });
    } finally {
      for (const close of closers) await close();
    }
  });
}

export const failureOf = (work: Promise<unknown>): Promise<any> =>
  work.then(
    () => Promise.reject(new Error('Expected a rejection')),
    (error) => error,
  );

export const bodiesOf = (messages: readonly any[]) => messages.map(({ body }) => body);
