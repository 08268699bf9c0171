import { readFileSync } from 'node:fs';
import { filter, firstValueFrom, from, map, type Observable, race, timer } from 'rxjs';
import { type Client, type ClientOptions, createClient, SealstreamError, sqliteStore } from '../entries/index.js';
import type { Recipient } from '../entries/index.js';
import { encodingOf } from './lines.js';
import { stopRequested } from './signals.js';
import { defaultStorePath } from './store-path.js';
import { complain, messageOf } from './terminal-text.js';

export interface AccountFlags {
  account: string;
  relayUrl: string;
  store?: string;
  passphraseFile?: string;
  jwtFile?: string;
  linkCodeFile?: string;
  trust?: string;
  reject?: string;
}

export interface Session {
  readonly client: Client;
  readonly storePath: string;
  /** Ctrl-C or SIGTERM. */
  readonly interrupted$: Observable<void>;
  /** Errors when the Relay has ended this device's connection for good. */
  readonly dismissed$: Observable<never>;
  /** An error's message, and what to do about it on the command line. */
  readonly explain: (error: unknown) => string;
}

interface SessionOptions extends Pick<ClientOptions, 'autoStart'> {
  notify?: (notice: string) => void;
}

/** A reader such as a pager may hold a line for as long as it likes. A timeout would print the line again. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const OUTBOX_WAIT_MS = 5000;

const DISMISSALS: Partial<Record<string, string>> = {
  replaced: 'A copy of this store has connected from elsewhere',
  revoked: 'This device was removed from its account',
  'upgrade-required': 'The Relay needs a later release of sealstream',
};

export function recipientOf(text: string): Recipient {
  return text.startsWith('group:') ? { groupId: text.slice('group:'.length) } : text;
}

function secret(variable: string, file: string | undefined): string | undefined {
  if (file === undefined) return process.env[variable];
  const bytes = readFileSync(file);
  return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes).replace(/[\r\n]+$/, '');
}

function explanation(error: unknown, { relayUrl }: AccountFlags, storePath: string): string {
  if (!(error instanceof SealstreamError)) return messageOf(error);
  const { code, message } = error;
  const advice: Partial<Record<string, string>> = {
    RELAY_UNREACHABLE: `Cannot reach a Relay at ${relayUrl}. Start one with "sealstream relay", or give --relay-url`,
    STORE_LOCKED: `Another command is using ${storePath}. An account runs one command at a time`,
    STORE_KEY: `${message}: ${storePath}. The passphrase comes from SEALSTREAM_PASSPHRASE or --passphrase-file`,
    ACCOUNT_EXISTS: `${message}. If it is yours, give the --store that registered it`,
    ASSERTION_REFUSED: `${message}. The JWT comes from SEALSTREAM_JWT or --jwt-file`,
  };
  const plain = code.startsWith('STORE_') ? `${message}: ${storePath}` : message.replace(/^relayUrl/, '--relay-url');
  return advice[code] ?? plain;
}

const digits = (text: string): string => text.replace(/\D/g, '');
const isSameNumber = (given: string | undefined, safetyNumber: string): boolean =>
  given !== undefined && digits(given) === digits(safetyNumber);

function watchIdentities(client: Client, { trust, reject }: AccountFlags, notify: (notice: string) => void): void {
  const report = (error: unknown): void => notify(messageOf(error));
  client.identityChanges$.subscribe((change) => {
    const { account, safetyNumber } = change;
    if (isSameNumber(reject, safetyNumber)) return void client.rejectIdentity(change).catch(report);
    if (isSameNumber(trust, safetyNumber)) return void client.trustIdentity(change).catch(report);
    notify(
      `${account} has a new key, and mail in both directions waits. If they see the same safety number, ` +
        `run again with --trust ${digits(safetyNumber)}. If not, give that number to --reject, to keep their old key`,
    );
  });
}

/** A rejected key is announced no more, so taking it after all needs the name as well: `--trust bob:12345…`. */
async function trustByName(client: Client, { trust = '' }: AccountFlags): Promise<void> {
  const [, account, number] = /^(.+):([\d ]+)$/.exec(trust) ?? [];
  if (account && number) await client.trustIdentity({ account, safetyNumber: digits(number) });
}

/** Gives sends that an earlier command left pending a moment to go out. */
export function outboxEmptied({ client, interrupted$ }: Session): Promise<unknown> {
  const empty$ = client.diagnostics$.pipe(filter(({ pendingSends }) => pendingSends === 0));
  return firstValueFrom(race(empty$, interrupted$, timer(OUTBOX_WAIT_MS)), { defaultValue: undefined });
}

/** Runs a command on the account's client, and closes the client however the command ends. */
export async function withAccount(
  flags: AccountFlags,
  { autoStart, notify = complain }: SessionOptions,
  command: (session: Session) => Promise<void>,
): Promise<void> {
  const storePath = flags.store ?? defaultStorePath(flags.account, flags.relayUrl);
  const explain = (error: unknown): string => explanation(error, flags, storePath);
  const log = (_fields: unknown, message: string): void => notify(message);
  const jwt = secret('SEALSTREAM_JWT', flags.jwtFile);
  let client: Client | undefined;
  try {
    client = await createClient({
      account: flags.account,
      relayUrl: flags.relayUrl,
      store: sqliteStore(storePath, { key: secret('SEALSTREAM_PASSPHRASE', flags.passphraseFile) }),
      linkCode: secret('SEALSTREAM_LINK_CODE', flags.linkCodeFile),
      getIdentityAssertion: jwt ? () => Promise.resolve(jwt) : undefined,
      autoStart,
      handlerTimeoutMs: LONGEST_TIMER_MS,
      logger: { warn: log, error: log },
    });
    await trustByName(client, flags);
    watchIdentities(client, flags, notify);
    const dismissed$ = client.connection$.pipe(
      filter(({ state, reason }) => state === 'stopped' && reason !== undefined && reason in DISMISSALS),
      map(({ reason = '' }) => {
        throw new Error(DISMISSALS[reason]);
      }),
    );
    await command({ client, storePath, explain, dismissed$, interrupted$: from(stopRequested()) });
  } catch (cause) {
    throw new Error(explain(cause), { cause });
  } finally {
    await client?.close();
  }
}
