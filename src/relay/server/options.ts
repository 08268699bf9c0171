import { invalidArgument } from '../../core/errors.js';
import { isLoopback } from '../addresses.js';
import type { RelayAccounts } from '../contract.js';
import { checkInteger, checkNames, checkUrl, type RelaySettings } from '../settings.js';

/** A bucket of S3, or of any storage with the same API. */
export interface S3Bucket {
  /** With the bucket's name in it: `https://files.s3.eu-west-1.amazonaws.com`, or `https://s3.example.com/files`. */
  url: string;
  /** Default `us-east-1`. */
  region?: string;
  accessKeyId: string;
  secretAccessKey: string;
}

/** How to run a Relay. Everything is optional on loopback. */
export interface RelayOptions extends RelaySettings {
  /** Default 127.0.0.1. */
  host?: string;
  /** Default 8787; 0 picks a free one. */
  port?: number;
  /** An SQLite path, `':memory:'` or a `postgres://` URL. Default `sealstream-relay.db`. */
  database?: string;
  /**
   * Where attachments are kept: give one of the two. By default they are in a folder beside an SQLite database, and a
   * Relay on PostgreSQL offers none.
   */
  attachments?: { directory?: string; s3?: S3Bucket };
  /** The contents of a PEM certificate chain and its key, to serve HTTPS. */
  tls?: { cert: string | Uint8Array; key: string | Uint8Array };
  /** Addresses or CIDR ranges of the proxies whose `X-Forwarded-For` is believed. */
  trustedProxies?: readonly string[];
  /** The origins whose pages may call the Relay, such as `https://app.example.com`. */
  corsOrigins?: readonly string[];
  /** The bearer token for `/metrics`. Without one, only callers on loopback may read it. */
  metricsToken?: string;
}

/** A Relay that is listening. */
export interface Relay {
  /** What to give clients as `relayUrl`. */
  readonly url: string;
  /** Lets running requests finish, tells sockets to reconnect, and closes the database. */
  close(): Promise<void>;
}

/** What `startRelay` gives: a {@link Relay}, with the members that were added after version 0.1. */
export interface ManagedRelay extends Relay {
  readonly accounts: RelayAccounts;
}

export type ServerOptions = RelayOptions &
  Required<Pick<RelayOptions, 'host' | 'port' | 'database' | 'trustedProxies' | 'corsOrigins'>>;

const NAMES: readonly (keyof RelayOptions)[] = [
  'host',
  'port',
  'database',
  'attachments',
  'registration',
  'tls',
  'trustedProxies',
  'corsOrigins',
  'endpoint',
  'limits',
  'retentionMs',
  'wakeWebhook',
  'metricsToken',
  'adminToken',
  'logger',
];

function checkText(name: string, value: unknown): void {
  if (typeof value !== 'string' || value === '') throw invalidArgument(`${name} must be text that is not empty`);
}

function checkList(name: string, value: unknown): void {
  if (!Array.isArray(value)) throw invalidArgument(`${name} must be a list`);
  value.forEach((item) => checkText(`Each of ${name}`, item));
}

function checkAttachments(attachments: NonNullable<RelayOptions['attachments']>): void {
  checkNames('attachments option', attachments, ['directory', 's3']);
  const { directory, s3 } = attachments;
  if ((directory === undefined) === (s3 === undefined))
    throw invalidArgument('For attachments, give either a directory or an S3 bucket');
  if (s3 === undefined) return checkText('The directory for attachments', directory);
  checkNames('S3 option', s3, ['url', 'region', 'accessKeyId', 'secretAccessKey']);
  checkUrl("The S3 bucket's URL", s3.url);
  if (s3.region !== undefined) checkText('The S3 region', s3.region);
  checkText('The S3 access key id', s3.accessKeyId);
  checkText('The S3 secret access key', s3.secretAccessKey);
}

function originOf(url: string): string {
  checkUrl('A CORS origin', url);
  return new URL(url).origin;
}

export const isPostgres = (database: string): boolean => /^postgres(ql)?:\/\//i.test(database);

export const isLocalHost = (host: string): boolean => host === 'localhost' || isLoopback(host);

/** Fills in the defaults of the server. The settings of its core are checked by `resolveSettings`. */
export function resolveOptions(given: RelayOptions): ServerOptions {
  checkNames('option', given, NAMES);
  const { host = '127.0.0.1', port = 8787, database = 'sealstream-relay.db' } = given;
  const { trustedProxies = [], corsOrigins = [], metricsToken, tls } = given;
  checkText('The host', host);
  checkInteger('The port', port, 0, 65535);
  checkText('The database', database);
  if (given.attachments !== undefined) checkAttachments(given.attachments);
  checkList('trustedProxies', trustedProxies);
  checkList('corsOrigins', corsOrigins);
  if (metricsToken !== undefined) checkText('The metrics token', metricsToken);
  if (tls && !(tls.cert && tls.key)) throw invalidArgument('TLS needs both a certificate and its key');
  if (given.registration === undefined && (!isLocalHost(host) || trustedProxies.length > 0)) {
    throw invalidArgument(
      'This Relay can be reached from other machines, so choose who may register: users with a JWT from your backend ' +
        '(--jwks-url or --jwt-secret, with --jwt-issuer and --jwt-audience), or anyone (--open-registration). ' +
        'In code, set the registration option',
    );
  }
  return { ...given, host, port, database, trustedProxies, corsOrigins: corsOrigins.map(originOf) };
}
