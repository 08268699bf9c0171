import { readFileSync } from 'node:fs';
import type { Command, Option } from 'commander';
import type { RelayLimits, RelayOptions } from '../entries/relay.js';
import { byteSize, durationMs, flag, list, toggle, wholeNumber } from './flags.js';
import { stopRequested } from './signals.js';

interface Flags
  extends RelayLimits, Pick<RelayOptions, 'host' | 'port' | 'database' | 'endpoint' | 'metricsToken' | 'adminToken'> {
  openRegistration?: boolean;
  jwksUrl?: string;
  jwtSecret?: string;
  jwtIssuer?: string;
  jwtAudience?: string;
  tlsCert?: string;
  tlsKey?: string;
  trustedProxies?: string[];
  corsOrigins?: string[];
  attachmentsDir?: string;
  s3Url?: string;
  s3Region?: string;
  s3AccessKeyId?: string;
  s3SecretAccessKey?: string;
  retention?: number;
  wakeWebhook?: string;
  wakeSecret?: string;
  logLevel: string;
}

const SERVING = [
  flag('--host <address>', 'address to listen on; by default 127.0.0.1'),
  flag('--port <number>', 'port to listen on; by default 8787, and 0 picks one', wholeNumber),
  flag('--database <path|url>', 'SQLite path, :memory: or postgres:// URL; by default sealstream-relay.db'),
  flag('--tls-cert <file>', 'PEM certificate chain, to serve HTTPS'),
  flag('--tls-key <file>', 'PEM key of that certificate'),
  flag('--trusted-proxies <list>', 'addresses or CIDR ranges whose X-Forwarded-For is believed', list),
  flag('--cors-origins <list>', 'origins whose pages may call the Relay', list),
  flag('--endpoint <url>', 'base URL that clients are told to use'),
];

const REGISTRATION = [
  toggle('--open-registration', 'let anyone register a free name; the default on loopback only'),
  flag('--jwks-url <url>', 'ask for a JWT signed by one of these keys'),
  flag('--jwt-secret <text>', 'ask for a JWT signed with this secret'),
  flag('--jwt-issuer <text>', 'its iss claim'),
  flag('--jwt-audience <text>', 'its aud claim'),
];

const ATTACHMENTS = [
  flag('--attachments-dir <folder>', 'by default beside the SQLite database; on PostgreSQL there is no default'),
  flag('--s3-url <url>', 'keep them in this S3 bucket instead'),
  flag('--s3-region <name>', 'by default us-east-1'),
  flag('--s3-access-key-id <text>', 'of a key that may read, write, list and delete'),
  flag('--s3-secret-access-key <text>', "that key's secret"),
];

/** Named as in `RelayLimits`. */
const LIMITS = [
  flag('--envelope-bytes <size>', 'one ciphertext; by default 256KiB', byteSize),
  flag('--request-bytes <size>', 'one request; by default 8MiB', byteSize),
  flag('--mailbox-messages <number>', 'by default 200000', wholeNumber),
  flag('--mailbox-bytes <size>', 'by default 1GiB', byteSize),
  flag('--account-group-bytes <size>', "all of one account's group changes; by default 512MiB", byteSize),
  flag('--attachment-bytes <size>', 'one attachment; by default 100MiB, and at most 4GiB', byteSize),
  flag('--account-attachment-bytes <size>', "all of one account's attachments; by default 5GiB", byteSize),
  flag('--device-watches <number>', 'accounts whose presence one device watches; by default 1000', wholeNumber),
  flag('--device-requests-per-minute <number>', 'by default 12000', wholeNumber),
  flag('--device-claims-per-minute <number>', 'by default 3000', wholeNumber),
  flag('--address-requests-per-minute <number>', 'by default 60000', wholeNumber),
  flag('--address-registrations-per-minute <number>', 'by default 60', wholeNumber),
  flag('--address-sealed-per-minute <number>', 'by default 12000', wholeNumber),
  toggle('--rate-limit-loopback', 'apply the rates to callers on loopback too'),
];

const OPERATIONS = [
  flag('--retention <time>', 'how long mail and attachments are kept; 30d by default, and at most', durationMs),
  flag('--wake-webhook <url>', 'where to say that an offline device has mail'),
  flag('--wake-secret <text>', 'signs those calls'),
  flag('--metrics-token <text>', 'bearer token for /metrics; without one, only loopback may read it'),
  flag('--admin-token <text>', 'bearer token for "sealstream admin"; without one, its routes do not exist'),
  flag('--log-level <level>', 'of the JSON lines on standard error')
    .choices(['debug', 'info', 'warn', 'error', 'silent'])
    .default('info'),
];

const GROUPS: Record<string, readonly Option[]> = {
  'Serving:': SERVING,
  'Who may register:': REGISTRATION,
  'Attachments:': ATTACHMENTS,
  'Limits:': LIMITS,
  'Operations:': OPERATIONS,
};

function registrationOf(flags: Flags): RelayOptions['registration'] {
  const { openRegistration, jwksUrl, jwtSecret: secret, jwtIssuer: issuer, jwtAudience: audience } = flags;
  const wantsJwt = [jwksUrl, secret, issuer, audience].some((value) => value !== undefined);
  if (wantsJwt && openRegistration) throw new Error('Choose either --open-registration or the JWT flags');
  if (!wantsJwt && openRegistration === false) throw new Error('Without open registration, give the JWT flags');
  if (!wantsJwt) return openRegistration ? 'open' : undefined;
  if (!issuer || !audience) throw new Error('Registration by JWT needs --jwt-issuer and --jwt-audience');
  return { jwksUrl, secret, issuer, audience };
}

function both(names: string, first?: string, second?: string): [string, string] | undefined {
  if (first !== undefined && second !== undefined) return [first, second];
  if (first === second) return undefined;
  throw new Error(`Give both ${names}, or neither`);
}

function attachmentsOf(flags: Flags): RelayOptions['attachments'] {
  const {
    attachmentsDir: directory,
    s3Url: url,
    s3Region: region,
    s3AccessKeyId: accessKeyId,
    s3SecretAccessKey: secretAccessKey,
  } = flags;
  if ((url ?? region ?? accessKeyId ?? secretAccessKey) === undefined)
    return directory === undefined ? undefined : { directory };
  if (!url || !accessKeyId || !secretAccessKey)
    throw new Error('S3 needs --s3-url, --s3-access-key-id and --s3-secret-access-key');
  return { directory, s3: { url, region, accessKeyId, secretAccessKey } };
}

function optionsOf(flags: Flags): RelayOptions {
  const { host, port, database, endpoint, metricsToken, trustedProxies, corsOrigins, retention: retentionMs } = flags;
  const tls = both('--tls-cert and --tls-key', flags.tlsCert, flags.tlsKey);
  const wake = both('--wake-webhook and --wake-secret', flags.wakeWebhook, flags.wakeSecret);
  const limitNames = LIMITS.map((option) => option.attributeName() as keyof RelayLimits);
  return {
    ...{ host, port, database, endpoint, metricsToken, trustedProxies, corsOrigins, retentionMs },
    adminToken: flags.adminToken,
    registration: registrationOf(flags),
    attachments: attachmentsOf(flags),
    tls: tls && { cert: readFileSync(tls[0]), key: readFileSync(tls[1]) },
    wakeWebhook: wake && { url: wake[0], secret: wake[1] },
    limits: Object.fromEntries(limitNames.map((name) => [name, flags[name]])),
  };
}

async function runRelay(flags: Flags): Promise<void> {
  const options = optionsOf(flags);
  const [{ startRelay }, { pino }] = await Promise.all([import('../entries/relay.js'), import('pino')]);
  const relay = await startRelay({ ...options, logger: pino({ level: flags.logLevel }, process.stderr) });
  const stopping = stopRequested();
  process.stdout.write(`${relay.url}\n`);
  await stopping;
  await relay.close();
}

export function addRelayCommand(program: Command): void {
  const command = program.command('relay').description('run a Relay, and print its URL').action(runRelay);
  for (const [heading, options] of Object.entries(GROUPS)) {
    options.forEach((option) => command.addOption(option.helpGroup(heading)));
  }
}
