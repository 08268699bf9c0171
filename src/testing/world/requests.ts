import { Observable } from 'rxjs';
import { type Bytes, fromUtf8, toUtf8 } from '../../core/bytes.js';
import type { RelayResponse } from '../../relay/contract.js';
import type { HttpRequest, HttpResponse, Network } from '../../transport/network.js';
import { connectionLost } from '../responses.js';
import type { Connection, Endpoint, RelayProcess, Wires } from './endpoint.js';
import { type Outcome, routeOf } from './interceptors.js';

export function httpResponseOf({ status, headers, body, bytes }: RelayResponse): HttpResponse {
  return { status, body, ...(bytes && { bytes }), retryAfter: headers['retry-after'] };
}

/** Has the Relay do `work` in a step of its own. It is lost if the Relay is out of reach, or dies meanwhile. */
export function atRelay(
  relay: RelayProcess | undefined,
  wires: Wires,
  work: (relay: RelayProcess) => Promise<Outcome>,
): Promise<Outcome> {
  if (!relay) return Promise.resolve('lost');
  return new Promise<Outcome>((settle) => {
    const connection: Connection = { cut: () => settle('lost') };
    relay.connections.add(connection);
    relay.machine.after(0, () => {
      void work(relay)
        .then(settle, wires.fail)
        .finally(() => relay.connections.delete(connection));
    });
  });
}

export function worldRequests(from: Endpoint, wires: Wires): Network['request'] {
  const { machine, uplink, connections, device } = from;

  function serve({ method, url, headers }: HttpRequest, content: string | Bytes): Promise<Outcome> {
    const path = `/v1/${routeOf(url)}`;
    const request = {
      method,
      path,
      headers,
      address: device.address,
      readBody: () => Promise.resolve(typeof content === 'string' ? content : fromUtf8(content)),
      readBytes: () => Promise.resolve(typeof content === 'string' ? toUtf8(content) : new Uint8Array(content)),
    };
    return atRelay(wires.relayFor(from), wires, ({ core }) => core.handle(request).then(httpResponseOf));
  }

  return (request) =>
    new Observable((client) => {
      if (!machine.isAlive()) return undefined;
      const { url, sealed, headers, body = '' } = request;
      const content = typeof body === 'string' ? body : new Uint8Array(body);
      let isOffline = false;
      const end = (outcome: Outcome): void => {
        if (outcome === 'hung') return;
        machine.after(wires.latencyMs, () => {
          if (outcome === 'lost')
            return client.error(Object.assign(connectionLost(), isOffline && { code: 'ENETUNREACH' }));
          // The client frees a part once it is decrypted, and a test may still hold this one.
          client.next(outcome.bytes ? { ...outcome, bytes: new Uint8Array(outcome.bytes) } : outcome);
          client.complete();
        });
      };
      const connection: Connection = { cut: () => end('lost') };
      connections.add(connection);
      // Giving up on a request does not call it back: it may still reach the Relay.
      uplink.after(0, () => {
        isOffline = wires.isOffline(from);
        const deliver = (sent: string | Bytes): Promise<Outcome> =>
          new Promise((settle) =>
            uplink.after(wires.latencyMs, () => settle(isOffline ? 'lost' : serve(request, sent))),
          );
        const carried = wires.interceptors.carry({ from, route: routeOf(url), sealed, headers, content }, deliver);
        if (isOffline) connection.cut();
        void carried.then(end);
      });
      return () => connections.delete(connection);
    });
}
