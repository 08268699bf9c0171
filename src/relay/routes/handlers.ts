import type { Route, routes } from '../../wire/routes.js';
import type { Device } from '../storage/tables.js';

export type RouteName = keyof typeof routes;

export interface Call {
  /** The device behind the token. A route that needs no token must not ask. */
  readonly caller: Device;
  /** Counts claimed one-time keys against the caller's rate. */
  readonly spendClaims: (count: number) => void;
}

/** What serves each route: it gets a decoded request, and refuses by throwing a `SealstreamError`. */
export type Handlers<Name extends RouteName = RouteName> = {
  readonly [N in Name]: (typeof routes)[N] extends Route<infer Request, infer Response>
    ? (request: Request, call: Call) => Response | Promise<Response>
    : never;
};
