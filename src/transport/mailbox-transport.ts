import { catchError, concatMap, map, merge, of, takeWhile } from 'rxjs';
import type { MailboxSocketEvent, MailboxTransport } from '../mailbox/contract.js';
import { reasonOf, retryAfterOf } from '../mailbox/reasons.js';
import { CLOSE_CODES, decodeFrame, PING, PONG, type RelayFrame, relayFrames } from '../wire/frames.js';
import { parseWithin } from '../wire/json.js';
import { FRAME_BYTES, FRAME_VALUES } from '../wire/limits.js';
import { routes } from '../wire/routes.js';
import type { SocketEvent } from './network.js';
import type { RelayHttp } from './relay-http.js';
import { parseRetryAfter } from './responses.js';

const CLOSE_REASONS = new Map<number, string>([
  [CLOSE_CODES.revoked, 'revoked'],
  [CLOSE_CODES.replaced, 'replaced'],
  [CLOSE_CODES.upgradeRequired, 'upgrade-required'],
]);

const REFUSAL_REASONS = new Map<number, string>([
  [401, 'unauthorized'],
  [403, 'unauthorized'],
  [426, 'upgrade-required'],
]);

/** The mailbox's ports, on the wire of a hosted Relay. Everything is decoded here, and trusted from here on. */
export function mailboxTransport(http: RelayHttp): MailboxTransport {
  return {
    pull: (cursor) => http.call(routes.pull, { cursor }),
    acknowledge: (acknowledgment) => http.call(routes.acknowledge, acknowledgment),
    connect: () =>
      merge(
        http.revoked$.pipe(map(() => closed('revoked'))),
        http.connect().pipe(concatMap((event) => decodeEvent(event, http.runtime.wallNow))),
      ).pipe(
        catchError((error: unknown) => of(closed(reasonOf(error), retryAfterOf(error)))),
        takeWhile((event) => event.type !== 'closed', true),
      ),
  };
}

function closed(reason: string, retryAfterMs?: number): MailboxSocketEvent {
  return { type: 'closed', reason, ...(retryAfterMs !== undefined && { retryAfterMs }) };
}

function decodeEvent(event: SocketEvent, wallNow: () => number): readonly MailboxSocketEvent[] {
  switch (event.type) {
    case 'opened':
      return [{ type: 'opened', send: (frame) => event.send(frame === PING ? PING : JSON.stringify(frame)) }];
    case 'received':
      return decodeBurst(event.frames);
    case 'closed': {
      const reason = event.status === undefined ? CLOSE_REASONS.get(event.code) : REFUSAL_REASONS.get(event.status);
      return [closed(reason ?? 'closed', parseRetryAfter(event.retryAfter, wallNow))];
    }
  }
}

/** C5, C6. The frames before a refused one still count. */
function decodeBurst(texts: readonly (string | undefined)[]): readonly MailboxSocketEvent[] {
  const frames: (RelayFrame | 'pong')[] = [];
  for (const text of texts) {
    const json =
      text === undefined || text === PONG || text.length > FRAME_BYTES
        ? undefined
        : parseWithin(text, FRAME_VALUES).json;
    const frame = text === PONG ? PONG : decodeFrame(relayFrames, json);
    if (frame === 'refused') return [{ type: 'received', frames }, closed('frame')];
    if (frame !== 'unknown') frames.push(frame);
  }
  return [{ type: 'received', frames }];
}
