import { existsSync } from 'node:fs';
import { filter, firstValueFrom, from, map, type Observable, race, timer } from 'rxjs';
import {
  type Client,
  type ClientOptions,
  createClient,
  type Messenger,
  type Recipient,
  SealstreamError,
  sqliteStore,
} from '../entries/index.js';
import { accountName } from '../wire/account-name.js';
import { quoted } from '../wire/hidden-characters.js';
import { stopRequested } from './signals.js';
import { defaultStorePath } from './store-path.js';
import { complain, messageOf } from './terminal-text.js';
import { digitsOf, isGarbled, secret, slipIn } from './text-input.js';
import { inTurn, type Stay } from './turns.js';

export interface AccountFlags {
  account: string;
  relayUrl: string;
  store?: string;
  passphraseFile?: string;
  jwtFile?: string;
  linkCodeFile?: string;
  deviceName?: string;
  trust?: string;
  reject?: string;
  /** Why the command line may have named the account by accident. */
  doubt?: string;
}

export interface Session {
  readonly client: Messenger;
  readonly storePath: string;
  /** Ctrl-C or SIGTERM. */
  readonly interrupted$: Observable<void>;
  /** Errors when the Relay has ended this device's connection, and a retry would not help. */
  readonly dismissed$: Observable<never>;
  /** An error's message, and what to do about it on the command line. */
  readonly explain: (error: unknown) => string;
}

interface SessionOptions extends Pick<ClientOptions, 'autoStart'> {
  stay: Stay;
  notify?: (notice: string) => void;
}

/** A reader such as a pager may hold a line for as long as it likes. A timeout would print the line again. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const OUTBOX_WAIT_MS = 5000;

const DISMISSALS: Partial<Record<string, string>> = {
  replaced: 'A copy of this store has connected from elsewhere',
  revoked: 'This device was removed from its account',
  'account-suspended': "The Relay's operator has suspended this account",
  'upgrade-required': 'The Relay needs a later release of sealstream',
};

/** Throws for what can be nobody's name. */
export function recipientOf(text: string, action = 'write to'): Recipient {
  if (text.startsWith('group:')) return { groupId: text.slice('group:'.length).trim() };
  try {
    return accountName(text);
  } catch (cause) {
    throw new Error(`Cannot ${action} ${quoted(text)}: ${messageOf(cause)}`, { cause });
  }
}

/** A slip at first use would last: it takes a name, or sets a passphrase that nobody can type. */
function checkFirstUse({ account, doubt }: AccountFlags, isVouchedFor: boolean, passphrase = ''): void {
  const slip = isVouchedFor ? undefined : slipIn(account.trim());
  if (doubt || slip) throw new Error(`${quoted(account)} was not registered: ${doubt ?? `the name ${slip}`}`);
  if (isGarbled(passphrase) || /[\r\n]|^\s|\s$/.test(passphrase))
    throw new Error('The passphrase of a new store must be one line of UTF-8 text, with no space or CR at its ends');
}

/** A Relay that was never started is only one of the causes. */
function whyUnreachable({ cause }: SealstreamError): string {
  const isRefused = (cause as NodeJS.ErrnoException | undefined)?.code === 'ECONNREFUSED';
  const why = messageOf(cause);
  if (/^The certificate/.test(why)) return `${why}. NODE_EXTRA_CA_CERTS names a file of further certificates to trust`;
  return isRefused && !why.includes('the proxy')
    ? `${why}. Start one with "sealstream relay", or give --relay-url`
    : why;
}

export function explanation(error: unknown, { relayUrl }: Pick<AccountFlags, 'relayUrl'>, storePath = ''): string {
  if (!(error instanceof SealstreamError)) return messageOf(error);
  const { code, message } = error;
  const advice: Partial<Record<string, string>> = {
    RELAY_UNREACHABLE: `Cannot reach a Relay at ${relayUrl}: ${whyUnreachable(error)}`,
    STORE_LOCKED: `Another command is using ${storePath}. An account runs one command at a time`,
    STORE_KEY: `${message}: ${storePath}. The passphrase comes from SEALSTREAM_PASSPHRASE or --passphrase-file`,
    ACCOUNT_EXISTS: `${message}. If it is yours, give the --store that registered it`,
    ASSERTION_REFUSED: `${message}. The JWT comes from SEALSTREAM_JWT or --jwt-file`,
  };
  const plain = code.startsWith('STORE_') ? `${message}: ${storePath}` : message.replace(/^relayUrl/, '--relay-url');
  return advice[code] ?? plain;
}

const isSameNumber = (given: string | undefined, safetyNumber: string): boolean =>
  given !== undefined && digitsOf(given) === digitsOf(safetyNumber);

function watchIdentities(client: Client, { trust, reject }: AccountFlags, notify: (notice: string) => void): void {
  const report = (error: unknown): void => notify(messageOf(error));
  client.identityChanges$.subscribe((change) => {
    const { account, safetyNumber } = change;
    if (isSameNumber(reject, safetyNumber)) return void client.rejectIdentity(change).catch(report);
    if (isSameNumber(trust, safetyNumber)) return void client.trustIdentity(change).catch(report);
    notify(
      `${account} has a new key, and mail in both directions waits. If they see the same safety number, ` +
        `run again with --trust ${digitsOf(safetyNumber)}. If not, give that number to --reject, to keep their old key`,
    );
  });
}

/** A rejected key is announced no more, so taking it after all needs the name as well: `--trust bob:12345…`. */
async function trustByName(client: Client, { trust = '' }: AccountFlags): Promise<void> {
  const [, account, number] = /^(.+):([^:]+)$/.exec(trust) ?? [];
  if (account && number) await client.trustIdentity({ account, safetyNumber: digitsOf(number) });
}

/** Gives sends that an earlier command left pending a moment to go out. */
export function outboxEmptied({ client, interrupted$ }: Session): Promise<unknown> {
  const empty$ = client.diagnostics$.pipe(filter(({ pendingSends }) => pendingSends === 0));
  return firstValueFrom(race(empty$, interrupted$, timer(OUTBOX_WAIT_MS)), { defaultValue: undefined });
}

export const storePathOf = ({ store, account, relayUrl }: AccountFlags): string =>
  store ?? defaultStorePath(account, relayUrl);

/** Runs a command on the account's client, and closes the client however the command ends. */
export async function withAccount(
  flags: AccountFlags,
  { autoStart, stay, notify = complain }: SessionOptions,
  command: (session: Session) => Promise<void>,
): Promise<void> {
  const storePath = storePathOf(flags);
  const explain = (error: unknown): string => explanation(error, flags, storePath);
  // A command that takes no messages leaves them for `receive`.
  const log = ({ code }: { code?: string }, message: string): void =>
    code === 'NO_CONSUMER' ? undefined : notify(message);
  const key = secret('passphrase', flags.passphraseFile);
  const jwt = secret('jwt', flags.jwtFile)?.trim();
  const linkCode = secret('link-code', flags.linkCodeFile);
  if (!existsSync(storePath)) checkFirstUse(flags, Boolean(jwt || linkCode), key);
  let client: Messenger | undefined;
  try {
    const options: ClientOptions = {
      account: flags.account,
      relayUrl: flags.relayUrl,
      store: sqliteStore(storePath, key === undefined ? {} : { key }),
      linkCode,
      deviceName: flags.deviceName,
      getIdentityAssertion: jwt ? () => Promise.resolve(jwt) : undefined,
      autoStart,
      handlerTimeoutMs: LONGEST_TIMER_MS,
      logger: { warn: log, error: log },
    };
    client = await inTurn(storePath, stay, () => createClient(options));
    await trustByName(client, flags);
    watchIdentities(client, flags, notify);
    const dismissed$ = client.connection$.pipe(
      filter(({ reason }) => reason !== undefined && reason in DISMISSALS),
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
