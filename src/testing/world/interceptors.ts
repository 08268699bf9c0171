import { filter, map, Subject } from 'rxjs';
import type { Bytes } from '../../core/bytes.js';
import { invalidArgument } from '../../core/errors.js';
import type { HttpResponse } from '../../transport/network.js';
import { parseJson } from '../../wire/codec.js';
import { clientFrames, PING, PONG, relayFrames, SOCKET_PATH } from '../../wire/frames.js';
import { presenceReports, presenceRequests } from '../../wire/presence.js';
import { routes } from '../../wire/routes.js';
import { named } from '../expectations.js';
import { encodedBody, responseOf } from '../responses.js';
import type { Run } from '../run.js';
import type { Fate, Interceptor, Target, Traffic, TrafficFilter, World } from './api.js';
import type { Endpoint } from './endpoint.js';

export const FRAMES = 'frame';
const FATES = ['request-lost', 'response-lost', 'hung', 'duplicated'];

export const routeOf = (path: string): string => path.replace(/^.*?\/v1\//, '');

export const ROUTES: readonly string[] = [
  ...[SOCKET_PATH, ...Object.values(routes).map(({ path }) => path)].map(routeOf),
  ...[
    PING,
    PONG,
    ...[clientFrames, relayFrames, presenceRequests, presenceReports].flatMap((frames) => [...frames.keys()]),
  ].map((type) => `${FRAMES}/${type}`),
];

export type Outcome = HttpResponse | 'lost' | 'hung';
type Deliver = (content: string | Bytes) => Promise<Outcome>;

/** Traffic on its way. Its content is parsed only for those who look. */
export interface Parcel extends Pick<Traffic, 'route' | 'sealed' | 'headers'> {
  readonly from: Endpoint;
  readonly content: string | Bytes;
}

interface Rule {
  readonly fits: (parcel: Parcel) => boolean;
  readonly decide: Interceptor;
  timesLeft: number;
}

export interface Interceptors extends Pick<World, 'intercept' | 'traffic'> {
  /** Whether anybody could be looking at frames, which are too many to parse for nothing. */
  readonly seeFrames: () => boolean;
  readonly carry: (parcel: Parcel, deliver: Deliver) => Promise<Outcome>;
}

const isBelow = (route: string, prefix: string): boolean => `${route}/`.startsWith(`${prefix}/`);
const parsed = (content: string | Bytes): unknown =>
  typeof content === 'string' ? (parseJson(content) ?? (content === '' ? undefined : content)) : content;

function checkedFate(fate: Fate | void): Fate | void {
  if (fate === undefined || (typeof fate === 'string' ? FATES.includes(fate) : typeof fate === 'object')) return fate;
  throw invalidArgument(`A fate is a response, or one of ${FATES.join(', ')}`);
}

export function createInterceptors(run: Run, pick: (target: Target) => (endpoint: Endpoint) => boolean): Interceptors {
  const parcels$ = new Subject<Parcel>();
  let rules: readonly Rule[] = [];
  let seeFrames = false;

  function matcher({ client, route }: TrafficFilter): Rule['fits'] {
    const prefixes = route === undefined ? undefined : [route].flat();
    const unknown = prefixes?.find((prefix) => !ROUTES.some((known) => isBelow(known, prefix)));
    if (unknown !== undefined) throw invalidArgument(`"${unknown}" is not among the routes: ${ROUTES.join(', ')}`);
    seeFrames ||= prefixes?.some((prefix) => isBelow(prefix, FRAMES)) ?? false;
    const isTheirs = client === undefined ? () => true : pick(client);
    return ({ from, route }) =>
      isTheirs(from) && (prefixes?.some((prefix) => isBelow(route, prefix)) ?? !isBelow(route, FRAMES));
  }

  function trafficOf({ from, content, ...rest }: Parcel): Traffic {
    const { account, deviceId } = from.device;
    return { at: run.clock.now, account, deviceId, ...rest, body: parsed(content) };
  }

  function through(chain: readonly Rule[], parcel: Parcel, deliver: Deliver): Promise<Outcome> {
    const place = chain.findIndex((rule) => rule.timesLeft > 0 && rule.fits(parcel));
    const rule = chain[place];
    if (!rule) return deliver(parcel.content);
    rule.timesLeft--;

    return new Promise((settle) => {
      let forwarded: Promise<Outcome> | undefined;
      const pass = (content = parcel.content): Promise<Outcome> =>
        (forwarded = through(chain.slice(place + 1), { ...parcel, content }, deliver));
      const forward: Parameters<Interceptor>[1] = async (body) => {
        const outcome = await pass(body === undefined ? undefined : encodedBody(body));
        if (typeof outcome !== 'string') return { ...outcome, body: parsed(outcome.bytes ?? outcome.body) };
        // There is no response to show to the interceptor, so it goes no further.
        settle(outcome);
        return new Promise<never>(() => undefined);
      };
      const decide = async (): Promise<Outcome> => {
        const fate = checkedFate(await rule.decide(trafficOf(parcel), forward));
        if (fate) run.cause(`${parcel.route} ${typeof fate === 'string' ? fate : (fate.status ?? 'rewritten')}`);
        if (fate === 'request-lost') return 'lost';
        if (fate === 'hung') return 'hung';
        if (typeof fate === 'object') return responseOf(fate);
        const outcome = await (forwarded ?? pass());
        if (fate === 'duplicated') await pass();
        return fate === 'response-lost' ? 'lost' : outcome;
      };
      decide().then(settle, run.fail);
    });
  }

  return {
    seeFrames: () => seeFrames,
    carry(parcel, deliver) {
      parcels$.next(parcel);
      return through(rules, parcel, deliver);
    },
    intercept({ times = Infinity, ...wanted }, fate) {
      if (typeof fate !== 'function' && !checkedFate(fate)) throw invalidArgument('intercept() needs a fate');
      const rule = { fits: matcher(wanted), decide: typeof fate === 'function' ? fate : () => fate, timesLeft: times };
      rules = [rule, ...rules.filter(({ timesLeft }) => timesLeft > 0)];
      return () => void (rule.timesLeft = 0);
    },
    traffic: (wanted = {}) =>
      named([wanted.route ?? 'requests'].flat().join(', '), parcels$.pipe(filter(matcher(wanted)), map(trafficOf))),
  };
}
