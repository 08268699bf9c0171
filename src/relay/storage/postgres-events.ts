import { randomUUID } from 'node:crypto';
import type pg from 'pg';
import { Observable } from 'rxjs';
import { SECOND_MS } from '../../core/durations.js';
import type { RelayEvent } from './port.js';

export const CHANNEL = 'sealstream_v1';
/** A NOTIFY carries under 8,000 bytes. Events are ASCII, so characters are bytes. */
const PIECE_LENGTH = 7900;
const HEARTBEAT_MS = 10 * SECOND_MS;

/**
 * A transaction's events as NOTIFY payloads, `id piecesLeft json`. PostgreSQL delivers those of one transaction in a
 * row and in order.
 */
export function payloadsOf(events: readonly RelayEvent[]): string[] {
  const [id, json] = [randomUUID(), JSON.stringify(events)];
  const count = Math.ceil(json.length / PIECE_LENGTH);
  const piece = (index: number): string => json.slice(index * PIECE_LENGTH, (index + 1) * PIECE_LENGTH);
  return Array.from({ length: count }, (_, index) => `${id} ${count - 1 - index} ${piece(index)}`);
}

/** One LISTEN connection. It starts with `eventsMissed`, and errors when it is lost or stops answering. */
export function listen(Client: typeof pg.Client, config: pg.ClientConfig): Observable<RelayEvent> {
  return new Observable((subscriber) => {
    const client = new Client({ ...config, query_timeout: HEARTBEAT_MS });
    const fail = (error: unknown): void => subscriber.error(error);
    let json = '';
    client.on('error', fail).on('notification', ({ payload = '' }) => {
      const [, piecesLeft, piece = ''] = /^\S+ (\d+) (.*)$/s.exec(payload) ?? [];
      json += piece;
      if (piecesLeft !== '0') return;
      try {
        (JSON.parse(json) as RelayEvent[]).forEach((event) => subscriber.next(event));
      } catch {
        fail(new Error('A notification was ill-formed'));
      }
      json = '';
    });
    const subscribe = (): Promise<unknown> => client.query(`LISTEN ${CHANNEL}`);
    client
      .connect()
      .then(subscribe)
      .then(() => subscriber.next({ type: 'eventsMissed' }), fail);
    const heartbeat = setInterval(() => void subscribe().catch(fail), HEARTBEAT_MS);
    return () => {
      clearInterval(heartbeat);
      client.end().catch(() => undefined);
    };
  });
}
