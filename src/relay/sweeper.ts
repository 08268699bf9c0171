import { expand, ignoreElements, Observable, switchMap, timer } from 'rxjs';
import { HOUR_MS, MINUTE_MS } from '../core/durations.js';
import type { Context } from './context.js';
import { lockAccounts } from './directory.js';
import { removeMessages, removeReceipts } from './mail/removal.js';
import { reasonOf } from './storage/failures.js';
import type { Transaction } from './storage/port.js';
import { type Device, devices } from './storage/tables.js';

const REPEAT_MEMORY_MS = 48 * HOUR_MS;
const SHORTEST_WAIT_MS = MINUTE_MS;
const LONGEST_WAIT_MS = HOUR_MS;
/** Forgetting posts reads their whole table, so it is done seldom. */
const FORGET_EVERY_MS = 6 * HOUR_MS;
const ROWS_PER_STEP = 500;

const NEXT_DUE = `SELECT MIN(due) AS due FROM (
  SELECT MIN(next_expiry) AS due FROM devices UNION ALL SELECT MIN(deliver_by) FROM messages WHERE deliver_by IS NOT NULL
  UNION ALL SELECT MIN(expires_at) FROM attachments
) AS soonest`;

async function lockDevice(tx: Transaction, { accountId, mailbox }: Device): Promise<Device | undefined> {
  const account = (await lockAccounts(tx, [accountId])).get(accountId);
  return account?.devices.find((candidate) => candidate.mailbox === mailbox);
}

/** Mail expires from the head of a mailbox, so `nextExpiry` stands in for an index on every message. */
async function expireHead(tx: Transaction, due: Device, now: number): Promise<number> {
  const device = await lockDevice(tx, due);
  if (!device) return 0;
  const headOf = async (table: string): Promise<{ expired: number[]; nextExpiry: number }> => {
    const rows = await tx.all<{ position: number; expiresAt: number }>(
      `SELECT position, expires_at AS "expiresAt" FROM ${table} WHERE mailbox = ? ORDER BY position LIMIT ?`,
      device.mailbox,
      ROWS_PER_STEP,
    );
    const kept = rows.filter(({ expiresAt }) => expiresAt > now);
    const expired = rows.filter(({ expiresAt }) => expiresAt <= now).map(({ position }) => position);
    const mayHideMore = rows.length === ROWS_PER_STEP && expired.length > 0;
    return { expired, nextExpiry: mayHideMore ? now : Math.min(...kept.map(({ expiresAt }) => expiresAt)) };
  };
  const [messages, receipts] = [await headOf('messages'), await headOf('receipts')];
  await removeMessages(tx, device, messages.expired);
  await removeReceipts(tx, device, receipts.expired);
  const nextExpiry = Math.min(messages.nextExpiry, receipts.nextExpiry);
  device.nextExpiry = Number.isFinite(nextExpiry) ? nextExpiry : null;
  device.expiredCount += messages.expired.length;
  await tx.insert(devices, [device]);
  return messages.expired.length;
}

/** Each `yield` ends one short transaction, after which requests get their turn and the sweep may be stopped. */
async function* expireMail({ storage, count }: Context, now: number): AsyncGenerator<void> {
  const due = `SELECT ${devices.selection} FROM devices WHERE next_expiry <= ? ORDER BY mailbox LIMIT ${ROWS_PER_STEP}`;
  for (let found; (found = await storage.all<Device>(due, now)).length > 0;) {
    for (const device of found)
      yield count('messagesExpired', await storage.write((tx) => expireHead(tx, device, now)));
  }
}

/** Their senders wanted these gone, so they do not count as mail that the device lost. */
async function dropOverdue(tx: Transaction, due: Device, now: number): Promise<void> {
  const device = await lockDevice(tx, due);
  if (!device) return;
  const statement = `SELECT position FROM messages WHERE mailbox = ? AND deliver_by <= ? LIMIT ${ROWS_PER_STEP}`;
  const overdue = await tx.all<{ position: number }>(statement, device.mailbox, now);
  await removeMessages(
    tx,
    device,
    overdue.map(({ position }) => position),
  );
  await tx.insert(devices, [device]);
}

async function* dropOverdueMail({ storage }: Context, now: number): AsyncGenerator<void> {
  const due = `SELECT ${devices.selection} FROM devices WHERE mailbox IN (
    SELECT mailbox FROM messages WHERE deliver_by <= ? LIMIT ${ROWS_PER_STEP}) ORDER BY mailbox`;
  for (let found; (found = await storage.all<Device>(due, now)).length > 0;) {
    for (const device of found) yield await storage.write((tx) => dropOverdue(tx, device, now));
  }
}

async function* dropLeftovers({ storage, clock }: Context, now: number): AsyncGenerator<void> {
  const unheld = 'AND NOT EXISTS (SELECT 1 FROM messages WHERE body_id = bodies.id)';
  const kinds = [
    { table: 'links', condition: '', time: clock.cautiousDate() },
    { table: 'bodies', condition: unheld, time: now },
  ];
  for (const { table, condition, time } of kinds) {
    const due = `SELECT id FROM ${table} WHERE expires_at <= ? ${condition} LIMIT ${ROWS_PER_STEP}`;
    while ((await storage.all(due, time)).length > 0) {
      yield void (await storage.write((tx) => tx.all(`DELETE FROM ${table} WHERE id IN (${due})`, time)));
    }
  }
}

async function* forgetPosts({ storage }: Context, now: number): AsyncGenerator<void> {
  const step = `SELECT MAX(id) AS "end" FROM (
    SELECT id FROM accepted_posts WHERE id > ? ORDER BY id LIMIT ${ROWS_PER_STEP}) AS step`;
  const forget = 'DELETE FROM accepted_posts WHERE id > ? AND id <= ? AND accepted_at < ?';
  for (let after = ''; ;) {
    const end = (await storage.all<{ end: string | null }>(step, after))[0]?.end;
    if (!end) return;
    yield void (await storage.write((tx) => tx.all(forget, after, end, now - REPEAT_MEMORY_MS)));
    after = end;
  }
}

/** The parts go before the row, so that a crash leaves none that no row names. */
async function* expireAttachments({ storage, parts, count }: Context, now: number): AsyncGenerator<void> {
  const due = `SELECT id FROM attachments WHERE expires_at <= ? LIMIT ${ROWS_PER_STEP}`;
  const drop = 'DELETE FROM attachments WHERE id = ANY(?) RETURNING state';
  for (let found; parts && (found = await storage.all<{ id: string }>(due, now)).length > 0;) {
    const ids = found.map(({ id }) => id);
    for (const id of ids) yield await parts.remove(id);
    const dropped = await storage.write((tx) => tx.all<{ state: string }>(drop, ids));
    count('attachmentsExpired', dropped.filter(({ state }) => state !== 'removed').length);
  }
}

/** Deletes what has expired, for as long as it is subscribed to. Any number of nodes may do so at once. */
export function sweeping(context: Context): Observable<never> {
  const { storage, runtime, clock, settings } = context;
  let forgotAt = -Infinity;

  /** Gives the wait until the next sweep. */
  async function sweep(isStopped: () => boolean): Promise<number> {
    await clock.save();
    const now = clock.runningTime();
    const chores = [dropOverdueMail, expireMail, dropLeftovers];
    if (now - forgotAt >= FORGET_EVERY_MS) {
      chores.push(forgetPosts);
      forgotAt = now;
    }
    // Attachments come last, so that a failure of their storage keeps no mail from expiring.
    for (const chore of [...chores, expireAttachments]) {
      const steps = chore(context, now);
      while (!isStopped() && !(await steps.next()).done);
    }
    const [next] = await storage.all<{ due: number | null }>(NEXT_DUE);
    const untilExpiryMs = Math.min((next?.due ?? Infinity) - now, settings.retentionMs);
    return Math.min(LONGEST_WAIT_MS, Math.max(SHORTEST_WAIT_MS, untilExpiryMs));
  }

  const sweep$ = new Observable<number>((subscriber) => {
    void sweep(() => subscriber.closed)
      .catch((error: unknown) => {
        if (!subscriber.closed) settings.logger.warn({ reason: reasonOf(error) }, 'Could not delete what has expired');
        return SHORTEST_WAIT_MS;
      })
      .then((waitMs) => {
        subscriber.next(waitMs);
        subscriber.complete();
      });
  });
  return sweep$.pipe(
    expand((waitMs) => timer(waitMs, runtime.scheduler).pipe(switchMap(() => sweep$))),
    ignoreElements(),
  );
}
