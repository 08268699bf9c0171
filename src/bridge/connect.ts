import {
  BehaviorSubject,
  catchError,
  defer,
  distinctUntilChanged,
  EMPTY,
  endWith,
  type Observable,
  repeat,
  Subscription,
  switchMap,
  takeWhile,
  throwError,
  timeout,
  timer,
} from 'rxjs';
import type { Messenger } from '../client/api.js';
import { invalidArgument } from '../core/errors.js';
import { warnOfUnknownOptions } from '../core/warnings.js';
import { toProvenHost } from './handshake.js';
import { PATIENCE_MS, RECONNECT_MS } from './limits.js';
import type { Link } from './link.js';
import { unreachable } from './page-requests.js';
import { type Session, sessions } from './page-session.js';
import { type BridgePort, portLink } from './port-link.js';
import { type RemoteClient, remoteClient } from './remote-client.js';
import { LOOPBACK_NAMES, type Socket, socketLink } from './socket-link.js';

/** Where a socket host listens, and the secret that each side must prove to have. */
export interface BridgeAddress {
  url: string;
  secret: string;
  /** Under Node, the origin to present. A browser always presents the page's own. */
  origin?: string;
}

type AddressSource = BridgeAddress | (() => BridgeAddress | Promise<BridgeAddress>);
type Attempt = Observable<Session | undefined>;

/** Resolves with the first session. If that never comes, the caller hears why; later trouble is for `again` to mend. */
function open(attempt$: Attempt, again?: 'reconnect'): Promise<Messenger & RemoteClient> {
  return new Promise((resolve, reject) => {
    const current$ = new BehaviorSubject<Session | undefined>(undefined);
    const running = new Subscription();
    let first: Session | undefined;

    const close = (error: Error = unreachable()): void => {
      current$.complete();
      running.unsubscribe();
      reject(error);
    };
    const sessions$ = attempt$.pipe(
      timeout({ first: PATIENCE_MS, with: () => throwError(unreachable) }),
      catchError((error: unknown) => (first ? EMPTY : throwError(() => error))),
      again ? endWith(undefined) : (attempts$) => attempts$,
      repeat({ delay: () => (first && again ? timer(RECONNECT_MS) : EMPTY) }),
      distinctUntilChanged(),
      // What was written for one device must not go out from another, which a restarted host may be serving.
      takeWhile((next) => !next || !first || (next.account === first.account && next.deviceId === first.deviceId)),
    );
    const started = (session?: Session): void => {
      current$.next(session);
      if (session && !first) resolve(remoteClient((first = session), current$, close));
    };
    running.add(sessions$.subscribe({ next: started, error: close, complete: close }));
  });
}

/**
 * Connects to the client that `exposeClient` serves at the other end of `port`. It rejects with `BRIDGE_UNREACHABLE`
 * if nothing answers in 12 s. When the port closes, the observables complete.
 */
export async function connectClient(port: BridgePort): Promise<Messenger & RemoteClient> {
  return open(sessions(portLink(port)));
}

/** Plaintext crosses this socket, so it must not leave the machine. */
function loopbackPort(url: string): number {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed?.protocol === 'ws:' && LOOPBACK_NAMES.includes(parsed.hostname)) return Number(parsed.port || 80);
  throw invalidArgument("The bridge's url must be a loopback one, such as ws://127.0.0.1:8788");
}

export function connectThrough(
  dial: (url: string, protocols: string[], origin?: string) => Socket,
  address: AddressSource,
): Promise<Messenger & RemoteClient> {
  const attempt$ = defer(async () => (typeof address === 'function' ? address() : address)).pipe(
    switchMap((to) => {
      const port = loopbackPort(to?.url);
      // What `exposeClientOnSocket` gives is an address too.
      warnOfUnknownOptions<BridgeAddress & { close?: unknown }>('connectClientOnSocket', to, [
        'url',
        'secret',
        'origin',
        'close',
      ]);
      // `localhost` may mean ::1, where another program could hold the same port and pass the proofs along.
      const link = (protocols: string[]): Link =>
        socketLink(() => dial(`ws://127.0.0.1:${port}`, protocols, to.origin));
      return sessions(toProvenHost(link, to.secret, port));
    }),
  );
  return open(attempt$, 'reconnect');
}

/**
 * Connects to the client that `exposeClientOnSocket` serves, and reconnects every second whenever the socket is lost.
 * A function is asked before each attempt, so a host may restart on another port or with another secret. Only the
 * first attempt rejects: with `UNAUTHORIZED` if the secrets differ, or else with `BRIDGE_UNREACHABLE`.
 */
export function connectClientOnSocket(
  address: BridgeAddress | (() => BridgeAddress | Promise<BridgeAddress>),
): Promise<Messenger & RemoteClient> {
  return connectThrough((url, protocols) => new WebSocket(url, protocols), address);
}
