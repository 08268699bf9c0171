import type { Bytes } from '../core/bytes.js';
import { hasCode, SealstreamError } from '../core/errors.js';
import { FIELDS_HEADER, MAX_PART_BYTES } from '../wire/attachments.js';
import { parseJson, refusedField } from '../wire/codec.js';
import { parseWithin } from '../wire/json.js';
import { BODY_VALUES } from '../wire/limits.js';
import { type Route, routes } from '../wire/routes.js';
import { authenticate } from './auth/credentials.js';
import { isSameSecret } from './auth/secrets.js';
import type { Context } from './context.js';
import type { RelayRequest, RelayResponse } from './contract.js';
import type { Rate, Spend } from './rates.js';
import { ok, opaque, requestTooLarge } from './responses.js';
import type { Call, Handlers, RouteName } from './routes/handlers.js';
import { unavailable } from './storage/failures.js';
import type { Device } from './storage/tables.js';

const KIB = 1024;
const ORDINARY_BODY_BYTES = 64 * KIB;

/** Routes that need more than an ordinary body. The operator's limit caps them all. */
const BODY_BYTES: Partial<Record<RouteName, number>> = {
  register: 512 * KIB,
  uploadKeys: 512 * KIB,
  changeGroup: 2048 * KIB,
  createLink: Infinity,
  send: Infinity,
  sendSealed: Infinity,
  sendShared: 2048 * KIB,
};

const ADDRESS_RATES: Partial<Record<RouteName, Rate>> = {
  register: 'addressRegistrationsPerMinute',
  sendSealed: 'addressSealedPerMinute',
  sendShared: 'addressSealedPerMinute',
};

const POST_ROUTES: readonly RouteName[] = ['send', 'sendSealed', 'sendShared'];
const NAMES = new Map(
  Object.entries(routes).map(([name, { method, path }]) => [`${method} ${path}`, name as RouteName]),
);

export const routeNameOf = (method: string, path: string): RouteName | undefined => NAMES.get(`${method} ${path}`);

export const bearerToken = (header: unknown): string | undefined =>
  typeof header === 'string' ? /^Bearer +(\S+)$/i.exec(header)?.[1] : undefined;

function withFields({ headers }: RelayRequest, bytes: Bytes): ReturnType<typeof parseWithin> {
  return { json: { ...(parseJson(String(headers[FIELDS_HEADER])) as object), bytes } };
}

async function readRequest(request: RelayRequest, route: Route<unknown, unknown>, maxBytes: number): Promise<unknown> {
  if (route.method === 'GET') return {};
  if (Number(request.headers['content-length']) > maxBytes) throw requestTooLarge(maxBytes);
  const body = await (route.binary === 'request' ? request.readBytes(maxBytes) : request.readBody(maxBytes));
  if (body.length > maxBytes) throw requestTooLarge(maxBytes);
  const { json, problem } =
    typeof body === 'string' ? parseWithin(body || '{}', BODY_VALUES) : withFields(request, body);
  if (route.request.is(json)) return json;
  const cause = problem ?? `has a missing or invalid ${refusedField(route.request, json)}`;
  throw new SealstreamError('INVALID_REQUEST', `The request ${cause}`);
}

/** Checks from the cheapest up: route, address, token, device, size, shape. It rejects with the refusal. */
export function createRouter(
  context: Context,
  handlers: Handlers,
  spend: Spend,
): (request: RelayRequest) => Promise<RelayResponse> {
  async function identify({ headers, address }: RelayRequest): Promise<Device> {
    const caller = await authenticate(context, bearerToken(headers.authorization));
    spend('deviceRequestsPerMinute', { address, mailbox: caller.mailbox });
    return caller;
  }

  return async (request) => {
    const { address } = request;
    spend('addressRequestsPerMinute', { address });
    const name = routeNameOf(request.method, request.path);
    const { adminToken } = context.settings;
    const isForAdmin = name && routes[name].access === 'admin';
    if (!name || (isForAdmin && adminToken === undefined))
      throw new SealstreamError('NOT_FOUND', 'The Relay has no such route');
    if (isForAdmin && !isSameSecret(bearerToken(request.headers.authorization) ?? '', adminToken ?? ''))
      throw new SealstreamError('UNAUTHORIZED', 'The admin token is missing or wrong');
    const rate = ADDRESS_RATES[name];
    if (rate) spend(rate, { address });

    const route: Route<unknown, unknown> = routes[name];
    const caller = route.access === 'device' ? await identify(request) : undefined;
    const maxBytes =
      route.binary === 'request'
        ? MAX_PART_BYTES
        : Math.min(BODY_BYTES[name] ?? ORDINARY_BODY_BYTES, context.settings.limits.requestBytes);
    const body = await readRequest(request, route, maxBytes);
    const spendClaims = (count: number): void =>
      spend('deviceClaimsPerMinute', { address, mailbox: caller?.mailbox }, count);
    try {
      const handle = handlers[name] as (request: unknown, call: Partial<Call>) => unknown;
      const answer = await handle(body, { caller, spendClaims });
      return route.binary === 'response' ? opaque(answer as Bytes) : ok(answer);
    } catch (error) {
      throw hasCode(error, 'DELIVERY_UNCERTAIN') && !POST_ROUTES.includes(name) ? unavailable(error.cause) : error;
    }
  };
}
