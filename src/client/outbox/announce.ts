import { hasCode } from '../../core/errors.js';
import type { Job } from '../../store/jobs.js';
import type { Send } from '../../store/sends.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { EncryptedEvent } from '../api.js';
import type { Tx } from '../context.js';
import { runHook } from '../hooks.js';
import type { Postal } from './postal.js';
import { fail } from './sends.js';
import { errand, type ReadyJob, type Step } from './step.js';

/** Runs `onMessageEncrypted`, if there is one, while `lane` waits for it. */
export async function runEncryptedHook(
  postal: Postal,
  lane: string,
  value: EncryptedEvent,
  { signal }: RelayCall,
): Promise<void> {
  const handler = postal.config.hooks.onMessageEncrypted;
  if (!handler) return;
  postal.lanesInHook.add(lane);
  try {
    await runHook(postal, { name: 'onMessageEncrypted', handler, value, lane, cancelled: signal });
  } finally {
    postal.lanesInHook.delete(lane);
  }
}

/** The sends behind these jobs that the hook has not let pass yet. */
function unannounced(postal: Postal, tx: Tx, jobs: readonly Job[]): Send[] {
  if (!postal.config.hooks.onMessageEncrypted) return [];
  const serials = new Set(
    jobs.filter(({ kind }) => kind === 'direct' || kind === 'group' || kind === 'member').map(({ serial }) => serial),
  );
  return [...serials].flatMap((serial) => tx.sends.get(serial) ?? []).filter(({ announced }) => !announced);
}

/** A send whose hook fails has failed for good: nothing of it has left. */
async function announce(postal: Postal, lane: string, sends: readonly Send[], call: RelayCall): Promise<void> {
  const failures = new Map<number, unknown>();
  for (const { serial, to, clientMessageId } of sends) {
    const event = {
      kind: 'message',
      to: 'account' in to ? to.account : { ...to },
      clientMessageIds: [clientMessageId],
    } as const;
    await runEncryptedHook(postal, lane, event, call).catch((error: unknown) => failures.set(serial, error));
    call.signal.throwIfAborted();
  }
  await postal.transact((tx) => {
    for (const send of sends.flatMap(({ serial }) => tx.sends.get(serial) ?? [])) {
      const failure = failures.get(send.serial);
      if (hasCode(failure, 'HANDLER_FAILED')) fail(postal, tx, send, failure);
      else tx.sends.update({ ...send, announced: true });
    }
  });
}

/** What the hook has let pass leaves first. Otherwise a steady flow of new sends would hold it back for ever. */
export function pastHook(postal: Postal, tx: Tx, lane: string, jobs: readonly ReadyJob[]): Step {
  const sends = unannounced(postal, tx, jobs);
  const [next] = sends;
  const passed = next
    ? jobs.slice(
        0,
        jobs.findIndex(({ serial }) => serial === next.serial),
      )
    : jobs;
  return passed.length > 0
    ? { kind: 'post', jobs: passed }
    : errand('hook', (call) => announce(postal, lane, sends, call));
}
