import { Session } from 'node:inspector';

/** Follows the heap in use, garbage included, on this thread and all its workers together. */
export function watchHeaps() {
  const session = new Session();
  const workers = new Map();
  let peak = 0;
  session.connect();
  session.on('NodeWorker.attachedToWorker', ({ params }) => workers.set(params.sessionId, 0));
  session.on('NodeWorker.detachedFromWorker', ({ params }) => workers.delete(params.sessionId));
  session.on('NodeWorker.receivedMessageFromWorker', ({ params }) =>
    workers.set(params.sessionId, JSON.parse(params.message).result.usedSize),
  );
  session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });

  return {
    /** A worker answers in its own time, so it counts as it stood at the sample before. */
    sample() {
      peak = Math.max(
        peak,
        [...workers.values()].reduce((sum, used) => sum + used, process.memoryUsage().heapUsed),
      );
      const message = JSON.stringify({ id: 1, method: 'Runtime.getHeapUsage' });
      for (const sessionId of workers.keys()) session.post('NodeWorker.sendMessageToWorker', { sessionId, message });
    },
    peak: () => (session.disconnect(), peak),
  };
}
