import { catchError, concatMap, finalize, map, merge, of, takeWhile } from 'rxjs';
import type { MailboxSocketEvent, MailboxTransport } from '../mailbox/contract.js';
import { reasonOf, retryAfterOf } from '../mailbox/reasons.js';
import type { Codec } from '../wire/codec.js';
import { CLOSE_CODES, decodeFrame, PING, PONG, type RelayFrame, relayFrames } from '../wire/frames.js';
import { parseWithin } from '../wire/json.js';
import { FRAME_BYTES, FRAME_VALUES } from '../wire/limits.js';
import { type PresenceReport, presenceReports } from '../wire/presence.js';
import { routes, SUSPENDED_STATUS } from '../wire/routes.js';
import type { SocketEvent } from './network.js';
import type { PresenceFrames } from './presence-frames.js';
import type { RelayHttp } from './relay-http.js';
import { parseRetryAfter } from './responses.js';

const CLOSE_REASONS = new Map<number, string>([
  [CLOSE_CODES.revoked, 'revoked'],
  [CLOSE_CODES.replaced, 'replaced'],
  [CLOSE_CODES.accountSuspended, 'account-suspended'],
  [CLOSE_CODES.upgradeRequired, 'upgrade-required'],
]);

const REFUSAL_REASONS = new Map<number, string>([
  [401, 'unauthorized'],
  [403, 'unauthorized'],
  [SUSPENDED_STATUS, 'account-suspended'],
  [426, 'upgrade-required'],
]);

const FRAMES = new Map<string, Codec<RelayFrame | PresenceReport>>([...relayFrames, ...presenceReports]);

/** The mailbox's ports, on the wire of a hosted Relay. Everything is decoded here, and trusted from here on. */
export function mailboxTransport(http: RelayHttp, presence?: PresenceFrames): MailboxTransport {
  return {
    pull: (cursor) => http.call(routes.pull, { cursor }),
    acknowledge: (acknowledgment) => http.call(routes.acknowledge, acknowledgment),
    connect: () =>
      merge(
        http.revoked$.pipe(map(() => closed('revoked'))),
        http.connect().pipe(concatMap((event) => decodeEvent(event, http.runtime.wallNow, presence))),
      ).pipe(
        catchError((error: unknown) => of(closed(reasonOf(error), retryAfterOf(error)))),
        takeWhile((event) => event.type !== 'closed', true),
        finalize(() => presence?.socket$.next(undefined)),
      ),
  };
}

function closed(reason: string, retryAfterMs?: number): MailboxSocketEvent {
  return { type: 'closed', reason, ...(retryAfterMs !== undefined && { retryAfterMs }) };
}

function decodeEvent(
  event: SocketEvent,
  wallNow: () => number,
  presence?: PresenceFrames,
): readonly MailboxSocketEvent[] {
  switch (event.type) {
    case 'opened':
      presence?.socket$.next((request) => event.send(JSON.stringify(request)));
      return [{ type: 'opened', send: (frame) => event.send(frame === PING ? PING : JSON.stringify(frame)) }];
    case 'received':
      return decodeBurst(event.frames, presence);
    case 'closed': {
      const reason = event.status === undefined ? CLOSE_REASONS.get(event.code) : REFUSAL_REASONS.get(event.status);
      return [closed(reason ?? 'closed', parseRetryAfter(event.retryAfter, wallNow))];
    }
  }
}

/** A frame of an unknown type is skipped, and an ill-formed one closes the socket. The frames before a refused one still count. */
function decodeBurst(texts: readonly (string | undefined)[], presence?: PresenceFrames): readonly MailboxSocketEvent[] {
  const frames: (RelayFrame | 'pong')[] = [];
  for (const text of texts) {
    const json =
      text === undefined || text === PONG || text.length > FRAME_BYTES
        ? undefined
        : parseWithin(text, FRAME_VALUES).json;
    const frame = text === PONG ? PONG : decodeFrame(FRAMES, json);
    if (frame === 'refused') return [{ type: 'received', frames }, closed('frame')];
    if (frame === 'unknown') continue;
    if (frame !== PONG && (frame.type === 'presence' || frame.type === 'watches-refused'))
      presence?.reports$.next(frame);
    else frames.push(frame);
  }
  return [{ type: 'received', frames }];
}
