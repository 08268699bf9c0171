import type pg from 'pg';
import { Observable } from 'rxjs';
import { SECOND_MS } from '../../core/durations.js';
import type { RelayEvent } from './port.js';
import type { Channel } from './postgres-channel.js';

const HEARTBEAT_MS = 10 * SECOND_MS;

/** One LISTEN connection. It starts with `eventsMissed`, and errors when it is lost or stops answering. */
export function listen(Client: typeof pg.Client, config: pg.ClientConfig, channel: Channel): Observable<RelayEvent> {
  return new Observable((subscriber) => {
    const client = new Client({ ...config, query_timeout: HEARTBEAT_MS });
    const fail = (error: unknown): void => subscriber.error(error);
    const read = channel.reader();
    client
      .on('error', fail)
      .on('notification', ({ payload = '' }) => read(payload).forEach((event) => subscriber.next(event)));
    const subscribe = (): Promise<unknown> => client.query(`LISTEN ${channel.name}`);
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
