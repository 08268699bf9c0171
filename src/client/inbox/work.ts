import { SealstreamError } from '../../core/errors.js';
import type { RetryRequest } from '../../engine/engine.js';
import { type Kind, type Payload, readPayload } from '../../protocol/content.js';
import type { OpenedEnvelope } from '../../protocol/envelopes.js';
import { conversationKey } from '../../protocol/ids.js';
import type { PendingRow } from '../../store/inbox.js';
import { accountIdOf } from '../../wire/account-name.js';
import { parseJson } from '../../wire/codec.js';
import type { DeviceAddress, RelayReceipt } from '../../wire/mailbox.js';
import type { Tx } from '../client-store.js';
import type { Self, Uses } from '../core.js';

/** How content arrived. The sender is the session's, never the payload's. */
export interface Arrival {
  /** The id of a message or an update, or the Relay's id for other content. */
  readonly id: string;
  readonly relayId: string;
  readonly sender: DeviceAddress & { readonly account: string };
  /** The key that it was sent under. Format 1 did not record it. */
  readonly identityKey?: string;
  readonly sealed: boolean;
  readonly enqueuedAt: number;
  /** Of an update that has waited for its message. */
  readonly wasEarly?: true;
}

/** Content that is decrypted, and whose sender is authenticated. */
export interface Received<K extends Kind = Kind> extends Payload<K> {
  readonly arrival: Arrival;
}

/** Received content that is committed, and waits for the app or the network. `seq` is its place in the inbox. */
export interface Work<K extends Kind = Kind> extends Received<K> {
  readonly seq: number;
}

/** False leaves the work for the next consumer. Otherwise it is done, and a function joins the commit that records so. */
export type Performed = boolean | ((tx: Tx) => void);

/** What a feature does with one kind of content. */
export interface ContentHandler<K extends Kind = Kind> {
  /** Runs in the commit that takes the content in. Gives what is left to perform: by default, all of it. */
  accept?(tx: Tx, received: Received<K>): Payload<K> | void;
  /** Runs after that commit, one at a time, and again after each failure. */
  perform?(work: Work<K>, attempt: number): Promise<Performed>;
  /** Without it, the kind is refused as an ephemeral message. */
  performEphemeral?(received: Received<K>): Promise<void>;
  /** Whether it is performed before the rest of its batch. */
  readonly goesFirst?: boolean;
  /** Whether `perform` hands it to the consumer before any `await`, so that calls keep their order. */
  mayGoAhead?(work: Work<K>): boolean;
  /** After so many failures it is given up. By default it never is. */
  readonly maxAttempts?: number;
}

/** All that features plug into the inbox. */
export type InboxHandlers = { readonly [K in Kind]?: ContentHandler<K> } & {
  readonly onUndecryptable?: (tx: Tx, envelope: OpenedEnvelope, relayId: string) => void;
  readonly onRetryRequest?: (tx: Tx, envelope: OpenedEnvelope, request: RetryRequest) => void;
  readonly onRelayReceipt?: (receipt: RelayReceipt) => Promise<void>;
};

export type InboxDeps = Uses<
  'self' | 'config' | 'runtime' | 'engine' | 'events' | 'store' | 'withKeys' | 'envelopes' | 'hooks' | 'call' | 'report'
> & { readonly handlers: InboxHandlers };

/** The key of the conversation that a message or an update belongs to. One from an own device names its recipient. */
export function conversationOf(
  self: Self,
  { content, arrival: { sender } }: Payload<'message' | 'update'> & { arrival: Pick<Arrival, 'sender'> },
): string {
  if (content.group) return conversationKey({ groupId: content.group.groupId });
  return sender.accountId === self.accountId && content.to ? accountIdOf(content.to) : sender.accountId;
}

export const handlerOf = (handlers: InboxHandlers, { content }: Payload): ContentHandler =>
  handlers[content.kind] ?? {};

/** Undefined for a damaged row. */
export function readWork(row: PendingRow): Work | undefined {
  const arrival = parseJson(row.arrival) as Arrival | undefined;
  const payload = row.payload && readPayload(row.payload);
  return arrival?.sender && typeof payload === 'object' ? { seq: row.seq, arrival, ...payload } : undefined;
}

/** Its key is spent and its plaintext unreadable, so all that is left to do is to report it, once. */
export function dropDamaged({ report }: Uses<'report'>, tx: Tx, seq: number): void {
  if (!tx.inbox.attempts(seq)) return;
  tx.inbox.finish([seq]);
  const details = { messageId: tx.inbox.messageIdAt(seq) };
  const lost = new SealstreamError('MESSAGE_LOST', 'A message is lost: its row in the store is damaged', details);
  tx.afterCommit(() => report(lost));
}
