import type { MessagePort } from 'node:worker_threads';
import { SECOND_MS } from '../../core/durations.js';
import type { LocalSecrets } from '../local-device.js';
import type { Gate } from './gate.js';
import { onThisThread, type Tasks } from './tasks.js';

/** One task for a thread. Its results go to `port`, a few at a time, and closing that ends them. */
export interface Order {
  readonly name: keyof Tasks;
  readonly self: LocalSecrets;
  readonly input: Tasks[keyof Tasks]['input'];
  readonly port: MessagePort;
}

const RESULTS_PER_MESSAGE = 10;
const IDLE_LIFETIME_MS = 30 * SECOND_MS;

async function fill({ name, self, input, port }: Order, gate: Gate): Promise<void> {
  const results: unknown[] = [];
  for await (const result of onThisThread(name, self, input)) {
    if (gate.isShut) return;
    if (results.push(result) === RESULTS_PER_MESSAGE) port.postMessage(results.splice(0));
  }
  if (results.length > 0) port.postMessage(results);
}

/** The life of a thread: it says that it is ready, and takes orders until none has come for a while. */
export function serve(parent: MessagePort, gate: Gate): void {
  // eslint-disable-next-line no-restricted-globals -- a real thread never runs in virtual time
  const idle = setTimeout(() => parent.close(), IDLE_LIFETIME_MS);
  parent.on('message', (order: Order) => {
    idle.refresh();
    void gate.inside(() => fill(order, gate)).finally(() => order.port.close());
  });
  parent.postMessage('ready');
}
