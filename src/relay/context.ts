import type { Runtime } from '../core/runtime.js';
import type { PartStorage } from './attachments/port.js';
import type { Secrets } from './auth/secrets.js';
import type { Clock } from './clock.js';
import type { Settings } from './settings.js';
import type { RelayStorage } from './storage/port.js';

/** What an operator may want to count. None of it names an account. */
export type Tally =
  | 'messagesStored'
  | 'messagesAcknowledged'
  | 'messagesExpired'
  | 'messagesCorrupt'
  | 'postsRepeated'
  | 'postsRefused'
  | 'attachmentsStored'
  | 'attachmentsExpired'
  | 'attachmentBytesUploaded'
  | 'attachmentBytesDownloaded'
  | 'wakesSent'
  | 'wakesFailed';

/** What every part of a Relay works with. */
export interface Context {
  readonly storage: Pick<RelayStorage, 'all' | 'write' | 'events$'>;
  /** Without it, the Relay offers no attachments. */
  readonly parts?: PartStorage;
  readonly clock: Clock;
  readonly runtime: Runtime;
  readonly settings: Settings;
  readonly secrets: Secrets;
  readonly count: (tally: Tally, amount: number) => void;
}
