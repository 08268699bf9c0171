// Takes what is edited away, retracted or expired out of the outbox and the retry copies.

import { auditTime, EMPTY, switchMap } from 'rxjs';
import { SECOND_MS } from '../../../core/durations.js';
import { encodeBody, type EncodedBody } from '../../../protocol/body.js';
import { type Content, readPayloadOfKind, writePayload } from '../../../protocol/content.js';
import type { Send } from '../../../store/sends.js';
import type { Tx } from '../../client-store.js';
import type { Uses } from '../../core.js';
import { continueSend, failSend, sendCancelled } from '../../outbox/sends.js';
import type { Needs } from '../parts.js';

/** Sorts after the version of every edit. */
export const FINAL_VERSION = 'final';
/** An edit that a later one has overtaken may still leave for so long. With the store's tidying, that is under a minute. */
const OUTDATED_EDIT_MS = 20 * SECOND_MS;

type Deps = Needs<'self' | 'events' | 'report' | 'outbox'>;

function dropRetryCopies({ copies, jobs, sends }: Tx, { serial }: Send): void {
  copies.deleteAll(serial);
  jobs.deleteResendsOf(serial);
  sends.releasePayload(serial);
}

/** Gives the message's send, if that is not finished. */
function outdate({ self, events }: Deps, tx: Tx, messageId: string, version: string): Send | undefined {
  if (tx.sentEdits.outdate(messageId, version)) tx.afterCommit(() => events.editOutdated$.next());
  const send = tx.sends.findByMessageId(self, messageId);
  if (!send || send.finished) return void (send && dropRetryCopies(tx, send));
  const outdated = { ...send, isOutdated: true } as const;
  tx.sends.update(outdated);
  return outdated;
}

/** Whoever is not sent the message yet gets it, under the same id, as it is now. */
function rewrite(
  { outbox }: Deps,
  { sends, jobs }: Tx,
  { serial }: Send,
  { encoding, bytes }: EncodedBody,
  changes?: Partial<Content<'message'>>,
): void {
  const payload = readPayloadOfKind('message', sends.payload(serial));
  if (!payload) return;
  sends.setPayload(serial, writePayload({ ...payload.content, ...changes, encoding }, bytes));
  // A post that waits for another try still holds the old text. If it did arrive, the new one is known as a repeat.
  for (const job of jobs.of(serial)) if (job.payload === undefined) jobs.setOutgoing(job.seq, undefined);
  outbox.deps.departures.noteJobsChanged();
}

export function eraseEdited(deps: Deps, tx: Tx, messageId: string, version: string, body: EncodedBody): void {
  const send = outdate(deps, tx, messageId, version);
  if (send) rewrite(deps, tx, send, body);
}

/** Cancels the message if nothing of it has left, and says whether it did. */
export function eraseRetracted(deps: Deps, tx: Tx, messageId: string): boolean {
  const found = tx.sends.findByMessageId(deps.self, messageId);
  if (found) tx.sends.update({ ...found, isRetracted: true });
  const send = outdate(deps, tx, messageId, FINAL_VERSION);
  if (!send) return false;
  const { departures } = deps.outbox.deps;
  if (departures.isUnderWay(send.serial) || departures.mayHaveLeft(tx, send)) {
    rewrite(deps, tx, send, encodeBody(''), { attachments: undefined });
    return false;
  }
  departures.noteJobsChanged();
  failSend(deps, tx, send, sendCancelled());
  return true;
}

export function eraseExpired(deps: Deps, tx: Tx, messageId: string): void {
  const send = outdate(deps, tx, messageId, FINAL_VERSION);
  if (!send) return;
  deps.outbox.deps.departures.noteJobsChanged();
  tx.jobs.deleteAllOf(send.serial);
  continueSend(deps, tx, send.serial);
}

/** Does what could not be done at once. The purges at each start and stop cover the time in between. */
export function eraseOutdatedLater({
  runtime,
  store,
  events,
  report,
}: Uses<'runtime' | 'store' | 'events' | 'report'>): void {
  events.inCommit.sendEnded.listen((tx, { send }) => send.isOutdated && dropRetryCopies(tx, send));
  const due$ = events.editOutdated$.pipe(auditTime(OUTDATED_EDIT_MS, runtime.scheduler));
  events.isActive$.pipe(switchMap((isActive) => (isActive ? due$ : EMPTY))).subscribe(() => {
    store.write(({ sentEdits, sends }) => sentEdits.outdated().forEach((serial) => sends.delete(serial))).catch(report);
  });
}
