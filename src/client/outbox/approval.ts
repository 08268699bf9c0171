import { hasCode } from '../../core/errors.js';
import type { Send } from '../../store/sends.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { EncryptedEvent } from '../api.js';
import type { OutboxDeps } from './deps.js';
import type { Plan, ReadyJob } from './jobs.js';
import { needs } from './pipeline.js';
import { failSend, recipientOf } from './sends.js';

/** Runs `onMessageEncrypted`, if there is one, while `queue` waits for it. */
export async function askApproval(
  { config, hooks, queuesInHook }: OutboxDeps,
  queue: string,
  value: EncryptedEvent,
  { signal }: RelayCall,
): Promise<void> {
  const handler = config.hooks.onMessageEncrypted;
  if (!handler) return;
  queuesInHook.add(queue);
  await hooks
    .run({ name: 'onMessageEncrypted', handler, value, queue, cancelled: signal })
    .finally(() => queuesInHook.delete(queue));
}

/** A send whose hook fails has failed for good: nothing of it has left. */
async function approve(deps: OutboxDeps, queue: string, sends: readonly Send[], call: RelayCall): Promise<void> {
  const failures = new Map<number, unknown>();
  for (const { serial, to, clientMessageId } of sends) {
    const event = { kind: 'message', to: recipientOf(to), clientMessageIds: [clientMessageId] } as const;
    await askApproval(deps, queue, event, call).catch((error: unknown) => failures.set(serial, error));
    call.signal.throwIfAborted();
  }
  await deps.store.write((tx) => {
    for (const send of sends.flatMap(({ serial }) => tx.sends.get(serial) ?? [])) {
      const failure = failures.get(send.serial);
      if (hasCode(failure, 'HANDLER_FAILED')) failSend(deps, tx, send, failure);
      else tx.sends.update({ ...send, announced: true });
    }
  });
}

/** What the hook has let pass leaves first. Otherwise a steady flow of new sends would hold it back for ever. */
export function onlyApproved(deps: OutboxDeps, queue: string, ready: readonly ReadyJob[]): Plan {
  if (!deps.config.hooks.onMessageEncrypted) return { ready };
  const { sends } = deps.store.read();
  const serials = new Set(ready.filter((job) => deps.typeOf(job).needsApproval).map(({ serial }) => serial));
  const waiting = [...serials].flatMap((serial) => sends.get(serial) ?? []).filter(({ announced }) => !announced);
  const firstWaiting = ready.findIndex(({ serial }) => serial === waiting[0]?.serial);
  if (firstWaiting === 0) return needs('hook', (call) => approve(deps, queue, waiting, call));
  return { ready: firstWaiting < 0 ? ready : ready.slice(0, firstWaiting) };
}
