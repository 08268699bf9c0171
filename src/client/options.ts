import { invalidArgument } from '../core/errors.js';
import type { Logger } from '../core/logger.js';
import type { Store } from '../store/store.js';
import type { SignalProtocolRelayServer } from '../transport/relay-server.js';
import { normalizeRelayUrl } from '../transport/relay-url.js';
import { accountName } from '../wire/account-name.js';
import type { DecryptedEnvelope, EncryptedEvent, Handler, MessageUpdate, Receipt } from './api.js';
import { checkFields, type FieldRules, is } from './input.js';
import { DEFAULT_HANDLER_TIMEOUT_MS, DEFAULT_MAX_PENDING_SENDS, MAX_DEVICE_NAME_LENGTH } from './limits.js';

/** App code that the client waits for. None runs before the task after `createClient` resolves. */
export interface Hooks {
  /** A permanent consumer: shorthand for `consume(hook)`. */
  onMessageDecrypted?: Handler<DecryptedEnvelope>;
  onEphemeral?: Handler<DecryptedEnvelope>;
  /** If it fails, the receipt comes again, up to ten times. */
  onReceipt?: Handler<Receipt>;
  /** A reaction, an edit, a retraction, or a read on another own device. If it fails, the update comes again. */
  onUpdate?: Handler<MessageUpdate>;
  /** Runs before each send leaves, receipt sends included. If it fails, so does the send. */
  onMessageEncrypted?: Handler<EncryptedEvent>;
  /** With `onBatchEnd`, brackets the work on each batch of mail. */
  onBatchStart?(): void;
  onBatchEnd?(): void;
}

/** What `createClient` takes. */
export interface ClientOptions {
  /** The URL of a Sealstream Relay. Give this or `relay`. */
  relayUrl?: string;
  /** A relay of your own. */
  relay?: SignalProtocolRelayServer;
  /** An empty store registers this name. A used store resumes, with no need of the network. */
  account: string;
  store: Store;
  /** From `devices.createLinkCode()`: join the account as a further device. A used store ignores it. */
  linkCode?: string;
  /** Gets a JWT from the app's backend, for a Relay that asks for one at registration. */
  getIdentityAssertion?: () => Promise<string>;
  /** Up to 100 characters, for `devices.list()`. Only this account's devices can read it. Absent leaves it as it is. */
  deviceName?: string;
  /** Let the accounts that this one writes to see when this device is connected. False by default. */
  sharePresence?: boolean;
  /** Whether to start receiving at once. True by default; a wake handler sets false. */
  autoStart?: boolean;
  /** Keep what is sent and received, for `conversations`. The history is then the client's consumer. */
  history?: boolean;
  /** `'auto'`, the default, and `'always'` answer each message that asks for a delivery receipt. */
  deliveryReceipts?: 'auto' | 'always' | 'off';
  /** Whether sends hide their sender from the Relay. `'preferred'`, the default, does once the recipient has answered. */
  sealedSender?: 'preferred' | 'required' | 'disabled';
  /** Let anybody send this account sealed mail, as two `'required'` clients need in order to meet. */
  acceptSealedFromAnyone?: boolean;
  /** What a contact's changed identity does. `'block'`, the default, holds their mail until `trustIdentity`. */
  identityPolicy?: 'block' | 'trust-and-report';
  /** After this long a handler's `signal` aborts, and its work has failed. 120,000 by default. */
  handlerTimeoutMs?: number;
  /** Past this many unfinished sends, `OUTBOX_FULL`. 100,000 by default. */
  maxPendingSends?: number;
  /** Node only. The URL of an HTTP proxy, or false for none. By default `HTTPS_PROXY` and its kin decide. */
  proxy?: string | false;
  /** Node only. PEM certificates to trust beside the usual roots, for the Relay and the proxy. */
  ca?: string;
  hooks?: Hooks;
  /** By default, warnings go to the console. */
  logger?: Logger;
}

type Defaulted =
  | 'autoStart'
  | 'deliveryReceipts'
  | 'sealedSender'
  | 'identityPolicy'
  | 'handlerTimeoutMs'
  | 'maxPendingSends'
  | 'hooks'
  | 'logger';

export type Config = ClientOptions & Required<Pick<ClientOptions, Defaulted>>;

/** The longest wait that a timer can hold. */
const MAX_TIMER_MS = 2 ** 31 - 1;

const OPTIONS: FieldRules<ClientOptions> = {
  relayUrl: is.anything,
  relay: is.objectWith('send', 'subscribe', 'keys.register', 'keys.status', 'keys.upload', 'keys.claim'),
  account: is.anything,
  store: is.anything,
  linkCode: is.string,
  getIdentityAssertion: is.callable,
  deviceName: is.text(1, MAX_DEVICE_NAME_LENGTH),
  sharePresence: is.boolean,
  autoStart: is.boolean,
  history: is.boolean,
  deliveryReceipts: is.oneOf('auto', 'always', 'off'),
  sealedSender: is.oneOf('preferred', 'required', 'disabled'),
  acceptSealedFromAnyone: is.boolean,
  identityPolicy: is.oneOf('block', 'trust-and-report'),
  handlerTimeoutMs: is.integerUpTo(MAX_TIMER_MS),
  maxPendingSends: is.integerUpTo(Number.MAX_SAFE_INTEGER),
  proxy: is.anything,
  ca: is.string,
  hooks: is.anything,
  logger: is.objectWith('warn', 'error'),
};

const HOOKS: FieldRules<Hooks> = {
  onMessageDecrypted: is.callable,
  onEphemeral: is.callable,
  onReceipt: is.callable,
  onUpdate: is.callable,
  onMessageEncrypted: is.callable,
  onBatchStart: is.callable,
  onBatchEnd: is.callable,
};

const consoleLogger: Logger = {
  warn: (fields, message) => console.warn(`sealstream: ${message}`, fields),
  error: (fields, message) => console.error(`sealstream: ${message}`, fields),
};

export function readOptions(options: ClientOptions): Config {
  checkFields('client option', options, OPTIONS);
  checkFields('hook', options.hooks ?? {}, HOOKS);
  const { relayUrl, relay } = options;
  if ((relayUrl === undefined) === (relay === undefined))
    throw invalidArgument('Give exactly one of `relayUrl` and `relay`');
  return {
    ...options,
    relayUrl: relay ? undefined : normalizeRelayUrl(relayUrl),
    account: accountName(options.account),
    autoStart: options.autoStart ?? true,
    deliveryReceipts: options.deliveryReceipts ?? 'auto',
    sealedSender: options.sealedSender ?? 'preferred',
    identityPolicy: options.identityPolicy ?? 'block',
    handlerTimeoutMs: options.handlerTimeoutMs ?? DEFAULT_HANDLER_TIMEOUT_MS,
    maxPendingSends: options.maxPendingSends ?? DEFAULT_MAX_PENDING_SENDS,
    hooks: options.hooks ?? {},
    logger: options.logger ?? consoleLogger,
  };
}
