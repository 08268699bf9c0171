import { type Observable, takeUntil, tap } from 'rxjs';
import type { MailboxMessage } from '../../wire/mailbox.js';
import { type Context, halted } from '../context.js';
import type { Intake } from '../intake.js';
import { openSocket } from '../state/state.js';
import { inTurn } from './in-turn.js';

/** Works off the ephemeral messages that wait now, accepting each one that succeeds (M2). */
export function serveEphemerals(context: Context, intake: Intake): Observable<unknown> {
  const work = (message: MailboxMessage): unknown => context.options.onEphemeral?.(message);

  return inTurn(intake.takeEphemerals, work).pipe(
    takeUntil(halted(context)),
    tap((outcome) => {
      const { messageId } = outcome.task;
      if (!outcome.failed) return openSocket(context.state())?.send({ type: 'ephemeral-accepted', messageId });
      context.report({ type: 'fault', kind: 'ephemeral-failed', id: messageId, error: outcome.error });
    }),
  );
}
