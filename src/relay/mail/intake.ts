import { createHash, randomUUID } from 'node:crypto';
import type { DeviceRef } from '../../wire/keys.js';
import type { PostResult, Refusal } from '../../wire/posts.js';
import { decodedSize } from '../bytes.js';
import type { Context } from '../context.js';
import { type Listing, lockAccounts } from '../directory.js';
import type { Transaction } from '../storage/port.js';
import * as tables from '../storage/tables.js';
import type { AcceptedPost, Body, Device, Message } from '../storage/tables.js';
import { checksumOf, checksumOfBody, formatAddress, takePosition } from './entries.js';

/** A longer envelope is stored as a body, so that reading a page loads only the ones that fit in it. */
const INLINE_LENGTH = 32 * 1024;
const SCOPE_LENGTH = 12;

/** An envelope for one device: `head`, then `tail`, in base64. Equal tails are stored once. */
export interface Copy extends DeviceRef {
  readonly head: string;
  readonly tail?: string;
}

/** A post for one account, by whichever route it came. */
export interface Delivery {
  readonly key: string;
  readonly accountId: string;
  readonly copies: readonly Copy[];
  readonly partial?: boolean;
  readonly ephemeral?: boolean;
  readonly relayReceipt?: boolean;
  readonly wake?: boolean;
  readonly deliverWithinMs?: number;
}

export const copyOf = ({ deviceId, registrationId, envelope }: DeviceRef & { envelope: string }): Copy =>
  envelope.length > INLINE_LENGTH
    ? { deviceId, registrationId, head: '', tail: envelope }
    : { deviceId, registrationId, head: envelope };

const sizeOf = ({ head, tail = '' }: Copy): number => decodedSize(head) + decodedSize(tail);

/** What a transaction has accepted so far, to be written with one statement for each table. */
interface Batch {
  readonly tx: Transaction;
  readonly sender?: Device;
  readonly date: number;
  /** Recipients check a sender certificate against this, so it must not run ahead. */
  readonly enqueuedAt: number;
  readonly runningTime: number;
  readonly expiresAt: number;
  readonly messages: Message[];
  readonly bodies: Map<string, Body & { checksum: number }>;
  readonly recipients: Set<Device>;
}

function openBatch({ runtime, clock, settings }: Context, tx: Transaction, sender?: Device): Batch {
  const [date, enqueuedAt, runningTime] = [Math.floor(runtime.wallNow()), clock.cautiousDate(), clock.runningTime()];
  const expiresAt = runningTime + settings.retentionMs;
  return {
    tx,
    sender,
    date,
    enqueuedAt,
    runningTime,
    expiresAt,
    messages: [],
    bodies: new Map(),
    recipients: new Set(),
  };
}

/** The key stays in the clear after its scope, so that keys which rise over time land on the same pages. */
function postIds(deliveries: readonly Delivery[], sender?: Device): string[] {
  const scopes = new Map<string, string>();
  return deliveries.map(({ accountId, key }) => {
    const scope =
      scopes.get(accountId) ??
      createHash('sha256')
        .update(`${accountId} ${sender?.mailbox ?? 'sealed'}`)
        .digest('base64url')
        .slice(0, SCOPE_LENGTH);
    scopes.set(accountId, scope);
    return scope + key;
  });
}

/** The device of each copy, unless the device set is stale. */
function addressees(account: Listing, { copies, partial }: Delivery, sender?: Device): Device[] | undefined {
  const current = account.devices.filter(({ mailbox }) => mailbox !== sender?.mailbox);
  const named = copies.map((copy) =>
    current.find((device) => device.deviceId === copy.deviceId && device.registrationId === copy.registrationId),
  );
  const isExact = named.every((device, index): device is Device => !!device && named.indexOf(device) === index);
  return isExact && (partial || named.length === current.length) ? named : undefined;
}

const staleDevices = ({ devices }: Listing): Refusal => ({
  code: 'STALE_DEVICES',
  devices: devices.map(({ deviceId, registrationId }) => ({ deviceId, registrationId })),
});

/** The devices that have no room for their copy. It is a refusal if none has any, or a copy is too large. */
function fullDevices({ settings: { limits } }: Context, delivery: Delivery, to: readonly Device[]): Device[] | Refusal {
  const sizes = delivery.copies.map(sizeOf);
  if (sizes.some((size) => size > limits.envelopeBytes)) return { code: 'MESSAGE_TOO_LARGE' };
  const isFull = ({ messageCount, messageBytes }: Device, index: number): boolean =>
    messageCount >= limits.mailboxMessages || messageBytes + (sizes[index] ?? 0) > limits.mailboxBytes;
  const full = delivery.ephemeral ? [] : to.filter(isFull);
  return full.length > 0 && full.length === to.length ? { code: 'MAILBOX_FULL' } : full;
}

function resultOf({ expiresAt, leftOut }: AcceptedPost, duplicate: boolean): PostResult {
  return leftOut ? { duplicate, expiresAt, leftOut: leftOut.split(' ').map(Number) } : { duplicate, expiresAt };
}

function bodyOf({ bodies, expiresAt }: Batch, content: string): Body & { checksum: number } {
  const body = bodies.get(content) ?? { id: randomUUID(), expiresAt, content, checksum: checksumOfBody(content) };
  bodies.set(content, body);
  return body;
}

function store(
  batch: Batch,
  { key, relayReceipt, wake, deliverWithinMs = Infinity }: Delivery,
  copy: Copy,
  device: Device,
): void {
  const { date, enqueuedAt, runningTime, expiresAt } = batch;
  const deliverBy = runningTime + deliverWithinMs;
  const sender = batch.sender ? formatAddress(batch.sender) : null;
  const receiptMailbox = relayReceipt && batch.sender ? batch.sender.mailbox : null;
  const body = copy.tail ? bodyOf(batch, copy.tail) : undefined;
  const size = sizeOf(copy);
  device.messageCount += 1;
  device.messageBytes += size;
  batch.recipients.add(device);
  batch.messages.push({
    mailbox: device.mailbox,
    position: takePosition(device, date, expiresAt),
    enqueuedAt,
    expiresAt,
    deliverBy: deliverBy < expiresAt ? deliverBy : null,
    isQuiet: wake === false ? 1 : null,
    size,
    checksum: checksumOf(sender, copy.head, body?.checksum),
    sender,
    receiptMailbox,
    receiptKey: receiptMailbox === null ? null : key,
    bodyId: body?.id ?? null,
    head: copy.head,
  });
}

/** The device learns of it as it does of mail that expired. */
function leaveOut({ recipients }: Batch, device: Device): void {
  device.expiredCount += 1;
  recipients.add(device);
}

function pass({ tx, sender, enqueuedAt }: Batch, _: Delivery, { head, tail = '' }: Copy, { mailbox }: Device): void {
  const from = sender && { accountId: sender.accountId, deviceId: sender.deviceId };
  const message = { messageId: randomUUID(), sender: from, envelope: head + tail, enqueuedAt };
  tx.publish({ type: 'ephemeralPosted', mailbox, message });
}

async function write({ tx, messages, bodies, recipients }: Batch, accepted: readonly AcceptedPost[]): Promise<void> {
  await tx.insert(tables.acceptedPosts, accepted);
  await tx.insert(tables.bodies, [...bodies.values()]);
  await tx.insert(tables.messages, messages);
  await tx.insert(tables.devices, [...recipients]);
  const mailboxes = [...recipients].map(({ mailbox }) => mailbox);
  const mayWake = messages.some(({ isQuiet }) => !isQuiet);
  if (mailboxes.length > 0) tx.publish({ type: 'messagesStored', mailboxes, mayWake });
}

/** Judges each delivery in turn, and commits the accepted ones together. `veto` may throw, given the repeats. */
export async function takeIn(
  context: Context,
  deliveries: readonly Delivery[],
  { sender, veto }: { sender?: Device; veto?: (tx: Transaction, repeats: number) => Promise<void> },
): Promise<PostResult[]> {
  const ids = postIds(deliveries, sender);
  const accountIds = deliveries.map(({ accountId }) => accountId);

  const { results, stored } = await context.storage.write(async (tx) => {
    const accounts = await lockAccounts(tx, accountIds);
    const earlier = await tx.all<AcceptedPost>(
      `SELECT ${tables.acceptedPosts.selection} FROM accepted_posts WHERE id = ANY(?)`,
      ids,
    );
    await veto?.(tx, earlier.length);

    const batch = openBatch(context, tx, sender);
    const known = new Map(earlier.map((post) => [post.id, post]));
    const accepted: AcceptedPost[] = [];
    const stale = new Set<Listing>();

    const results = deliveries.map((delivery, index): PostResult => {
      const id = ids[index] as string;
      const repeated = delivery.ephemeral ? undefined : known.get(id);
      if (repeated) return resultOf(repeated, true);
      if (delivery.deliverWithinMs === 0) return { refused: { code: 'SEND_EXPIRED' } };
      const account = accounts.get(delivery.accountId);
      if (!account) return { refused: { code: 'UNKNOWN_ACCOUNT' } };
      const to = stale.has(account) ? undefined : addressees(account, delivery, sender);
      if (!to) return (stale.add(account), { refused: staleDevices(account) });
      const full = fullDevices(context, delivery, to);
      if (!Array.isArray(full)) return { refused: full };

      const deliver = delivery.ephemeral ? pass : store;
      to.forEach((device, at) =>
        full.includes(device) ? leaveOut(batch, device) : deliver(batch, delivery, delivery.copies[at] as Copy, device),
      );
      if (delivery.ephemeral) return {};
      const expiresAt = batch.date + Math.min(context.settings.retentionMs, delivery.deliverWithinMs ?? Infinity);
      const leftOut = full.map(({ deviceId }) => deviceId).join(' ') || null;
      const post = { id, acceptedAt: batch.runningTime, expiresAt, leftOut };
      known.set(id, post);
      accepted.push(post);
      return resultOf(post, false);
    });
    await write(batch, accepted);
    return { results, stored: batch.messages.length };
  });

  context.count('messagesStored', stored);
  context.count('postsRepeated', results.filter(({ duplicate }) => duplicate).length);
  context.count('postsRefused', results.filter(({ refused }) => refused).length);
  return results;
}
