import { MINUTE_MS } from '../core/durations.js';
import { invalidArgument } from '../core/errors.js';
import type { Logger } from '../core/logger.js';
import { MAX_FILE_BYTES } from '../wire/attachments.js';
import { MAX_RETENTION_MS } from '../wire/limits.js';
import { BEARER_TOKEN } from '../wire/routes.js';

/** Registration for those who show a JWT from the app's backend, whose `sub` is their account name. */
export interface JwtRegistration {
  /** Where the backend publishes its keys. Give this or `secret`. */
  jwksUrl?: string;
  /** A secret shared with the backend, of 32 bytes or more. */
  secret?: string;
  issuer: string;
  audience: string;
}

/** What a Relay takes. Each node counts rates by itself, and a minute's worth may be spent at once. */
export interface RelayLimits {
  /** One ciphertext. Default 256 KiB. */
  envelopeBytes?: number;
  /** One request body, other than a part of an attachment. Default 8 MiB. */
  requestBytes?: number;
  /** Default 200,000. */
  mailboxMessages?: number;
  /** Default 1 GiB. */
  mailboxBytes?: number;
  /** All the group changes that one account ever makes. Leaving and removing are free. Default 512 MiB. */
  accountGroupBytes?: number;
  /** One attachment, up to 4 GiB. Default 100 MiB. */
  attachmentBytes?: number;
  /** All the attachments that one account has on the Relay, with their padding. Default 5 GiB. */
  accountAttachmentBytes?: number;
  /** Accounts whose presence one device watches at once. Default 1,000. */
  deviceWatches?: number;
  /** Default 12,000. */
  deviceRequestsPerMinute?: number;
  /** Accounts whose one-time prekeys a device claims. Default 3,000. */
  deviceClaimsPerMinute?: number;
  /** Default 60,000. */
  addressRequestsPerMinute?: number;
  /** Default 60. */
  addressRegistrationsPerMinute?: number;
  /** Requests that carry sealed posts. Default 12,000. */
  addressSealedPerMinute?: number;
  /** Whether the rates hold for callers on loopback too. Default false. */
  rateLimitLoopback?: boolean;
}

/** Where to say that an offline device has mail. */
export interface WakeWebhook {
  url: string;
  /** Signs each call. 32 bytes or more. */
  secret: string;
}

/** What a Relay does, however it is reached. */
export interface RelaySettings {
  /** Who may register. Default `'open'` on loopback; anywhere else it must be chosen. */
  registration?: 'open' | JwtRegistration;
  limits?: RelayLimits;
  /** How long unacknowledged mail, and attachments, are kept. 30 days by default, and at most. */
  retentionMs?: number;
  /** The base URL that clients are told to use in place of their `relayUrl`. */
  endpoint?: string;
  wakeWebhook?: WakeWebhook;
  /** The bearer token for the routes that manage accounts, of 32 characters or more. Without one they do not exist. */
  adminToken?: string;
  /** By default, warnings and errors go to the console. */
  logger?: Logger;
}

export interface Settings extends Omit<RelaySettings, 'limits' | 'retentionMs' | 'logger'> {
  readonly limits: Required<RelayLimits>;
  readonly retentionMs: number;
  readonly logger: Required<Logger>;
}

const DEFAULT_LIMITS: Required<RelayLimits> = {
  envelopeBytes: 256 * 1024,
  requestBytes: 8 * 1024 * 1024,
  mailboxMessages: 200_000,
  mailboxBytes: 1024 ** 3,
  accountGroupBytes: 512 * 1024 ** 2,
  attachmentBytes: 100 * 1024 ** 2,
  accountAttachmentBytes: 5 * 1024 ** 3,
  deviceWatches: 1000,
  deviceRequestsPerMinute: 12_000,
  deviceClaimsPerMinute: 3000,
  addressRequestsPerMinute: 60_000,
  addressRegistrationsPerMinute: 60,
  addressSealedPerMinute: 12_000,
  rateLimitLoopback: false,
};

/** An envelope must fit in a frame as base64, and a request in the memory set aside for bodies. */
const HIGHEST_LIMITS: Partial<Record<string, number>> = {
  envelopeBytes: 700 * 1024,
  requestBytes: 64 * 1024 * 1024,
  attachmentBytes: MAX_FILE_BYTES,
};
const MIN_SECRET_BYTES = 32;

export function checkInteger(name: string, value: unknown, min: number, max = Number.MAX_SAFE_INTEGER): void {
  if (Number.isInteger(value) && Number(value) >= min && Number(value) <= max) return;
  const range = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${max}`;
  throw invalidArgument(`${name} must be a whole number ${range}`);
}

export function checkNames(what: string, value: unknown, known: readonly string[]): void {
  if (typeof value !== 'object' || value === null) throw invalidArgument(`The ${what}s must be an object`);
  const unknown = Object.keys(value).find((name) => !known.includes(name));
  if (unknown !== undefined) throw invalidArgument(`Unknown ${what} "${unknown}". There are: ${known.join(', ')}`);
}

export function checkUrl(name: string, value: unknown): void {
  if (typeof value !== 'string' || !/^https?:\/\//i.test(value) || !URL.canParse(value)) {
    throw invalidArgument(`${name} must be a URL that starts with https:// or http://`);
  }
  // `fetch` refuses such a URL, and quotes it in an error that would reach the log.
  const { username, password } = new URL(value);
  if (username || password) throw invalidArgument(`${name} must not hold a user name or a password`);
}

function checkSecret(name: string, value: unknown): void {
  if (typeof value === 'string' && Buffer.byteLength(value) >= MIN_SECRET_BYTES) return;
  throw invalidArgument(`${name} must be text of at least ${MIN_SECRET_BYTES} bytes`);
}

function checkAdminToken(token: string): void {
  checkSecret('The admin token', token);
  if (!BEARER_TOKEN.test(token))
    throw invalidArgument('The admin token travels in a header, so it must be ASCII with no spaces');
}

function checkJwt(jwt: JwtRegistration): void {
  if (!jwt || (jwt.jwksUrl === undefined) === (jwt.secret === undefined)) {
    throw invalidArgument("Registration must be 'open', or by JWT with exactly one of a JWKS URL and a secret");
  }
  if (jwt.secret === undefined) checkUrl('The JWKS URL', jwt.jwksUrl);
  else checkSecret('The JWT secret', jwt.secret);
  if (!jwt.issuer || !jwt.audience) throw invalidArgument('Registration by JWT needs an issuer and an audience');
}

function resolveLimits(given: RelayLimits): Required<RelayLimits> {
  checkNames('limit', given, Object.keys(DEFAULT_LIMITS));
  const chosen = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [name, value] of chosen) {
    if (name !== 'rateLimitLoopback') checkInteger(`The limit ${name}`, value, 1, HIGHEST_LIMITS[name]);
  }
  return { ...DEFAULT_LIMITS, ...Object.fromEntries(chosen) };
}

/** A logger that throws must not fail a request. */
function harmless(logger: Logger): Required<Logger> {
  const at = (level: keyof Logger) => (fields: object, message: string) => {
    try {
      logger[level]?.(fields, message);
    } catch {
      // There is nowhere left to report it.
    }
  };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

const toConsole = (fields: object, message: string): void => console.warn(`sealstream relay: ${message}`, fields);

/** Fills in the defaults. Throws `INVALID_ARGUMENT` for a setting that cannot work. */
export function resolveSettings(given: RelaySettings = {}): Settings {
  const {
    registration = 'open',
    limits = {},
    retentionMs = MAX_RETENTION_MS,
    endpoint,
    wakeWebhook,
    adminToken,
  } = given;
  if (registration !== 'open') checkJwt(registration);
  checkInteger('The retention, in milliseconds,', retentionMs, MINUTE_MS, MAX_RETENTION_MS);
  if (endpoint !== undefined) checkUrl('The endpoint', endpoint);
  if (wakeWebhook) {
    checkUrl('The wake webhook', wakeWebhook.url);
    checkSecret("The wake webhook's secret", wakeWebhook.secret);
  }
  if (adminToken !== undefined) checkAdminToken(adminToken);
  const logger = harmless(given.logger ?? { warn: toConsole, error: toConsole });
  return { registration, limits: resolveLimits(limits), retentionMs, endpoint, wakeWebhook, adminToken, logger };
}
