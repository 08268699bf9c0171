import { defer, finalize, type Observable } from 'rxjs';
import type { Network } from '../transport/network.js';
import { formatDuration } from './duration.js';
import type { Machine } from './machine.js';
import type { Run } from './run.js';

/** The same network, but a request or a socket that is still open at the end fails the test. */
export function leakChecked(run: Run, machine: Machine, network: Omit<Network, 'release'>): Network {
  const open = new Set<{ what: string; at: number }>();
  run.leakChecks.push(() =>
    [...(machine.isAlive() ? open : [])].map(({ what, at }) => `${what}, open since ${formatDuration(at)}`),
  );
  const counted = <T>(what: string, source: Observable<T>): Observable<T> =>
    defer(() => {
      const entry = { what, at: run.clock.now };
      open.add(entry);
      return source.pipe(finalize(() => open.delete(entry)));
    });
  return {
    request: (request) => counted(`a request for ${request.url}`, network.request(request)),
    connect: (url, protocols) => counted('a socket', network.connect(url, protocols)),
    release: () => undefined,
  };
}
