import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { type Body, SealstreamError, type SendResult } from '../entries/index.js';
import { quoted } from '../wire/hidden-characters.js';
import { type AccountFlags, outboxEmptied, recipientOf, type Session, withAccount } from './account.js';
import { openAttachment } from './attachments.js';
import { linesOf, MAX_BODY_BYTES } from './lines.js';
import { PendingSends } from './pending-sends.js';
import { showTransfers } from './progress-bar.js';
import { complain, counted, messageOf } from './terminal-text.js';
import { isGarbled, unreadable } from './text-input.js';

export interface SendFlags extends AccountFlags {
  file?: string;
  attach?: string[];
  contentType?: string;
  id?: string;
}

interface Outgoing {
  readonly body: Body;
  readonly attachments?: readonly File[];
  readonly line?: number;
}

const SENDS_AT_ONCE = 100;
const EXIT_INTERRUPTED = 130;

async function bytesOf(input: Readable): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of input) {
    bytes = Buffer.concat([bytes, chunk as Buffer]);
    if (bytes.length > MAX_BODY_BYTES) throw new Error('it is larger than a message, which holds 128 KiB');
  }
  return bytes;
}

async function* inputLines(): AsyncGenerator<readonly Outgoing[]> {
  if (process.stdin.isTTY) complain('Each line is sent as a message. Ctrl-D ends');
  for await (const lines of linesOf(process.stdin)) {
    for (let start = 0; start < lines.length; start += SENDS_AT_ONCE) {
      yield lines.slice(start, start + SENDS_AT_ONCE).map(({ text, number }) => ({ body: text, line: number }));
    }
  }
}

function textOf(words: readonly string[]): string {
  const text = words.join(' ');
  if (text.trim() === '') throw new Error('Nothing was sent: the message is empty');
  if (isGarbled(text))
    throw new Error('The message is not UTF-8 text. Convert it, or give it on standard input or with --file');
  return text;
}

async function bodyOf(words: readonly string[], file: string | undefined): Promise<Body | undefined> {
  if (file === undefined) return words.length > 0 ? textOf(words) : undefined;
  if (words.length > 0) throw new Error('Give either a message or --file');
  return bytesOf(file === '-' ? process.stdin : createReadStream(file)).catch((cause: unknown) => {
    throw unreadable('--file', file, cause);
  });
}

/** Success must mean that somebody will get the message. */
export function checkReach({ recipientDeviceCount, skipped = [] }: SendResult, notify: (notice: string) => void): void {
  const leftOut = skipped.map(({ account, code }) => `${quoted(account)} was left out: ${code}`);
  if (recipientDeviceCount === 0) throw new Error(['It has no device to go to', ...leftOut].join('. '));
  leftOut.forEach((notice) => notify(notice));
}

async function sendAll(session: Session, to: string, only: Outgoing | undefined, flags: SendFlags): Promise<void> {
  const { client, explain, interrupted$ } = session;
  const pending = new PendingSends(session);
  const interruption = new AbortController();
  let taken = 0;
  showTransfers(client);

  // Stopping the client releases the sends that wait, as pending.
  interrupted$.subscribe(() => {
    interruption.abort();
    process.stdin.destroy();
    void client.stop();
  });

  async function sendOne({ body, attachments, line }: Outgoing): Promise<void> {
    const clientMessageId = flags.id !== undefined && line ? `${flags.id}:${line}` : flags.id;
    try {
      const result = await client.send(recipientOf(to), body, {
        clientMessageId,
        contentType: flags.contentType,
        attachments,
      });
      checkReach(result, complain);
    } catch (cause) {
      if (cause instanceof SealstreamError && cause.pending) pending.add(cause);
      else throw new Error(`${line ? `Line ${line}` : 'The message'} was not sent: ${explain(cause)}`, { cause });
    }
    taken++;
  }

  try {
    for await (const batch of only === undefined ? inputLines() : [[only]]) {
      if (interruption.signal.aborted) break;
      const refusal = (await Promise.allSettled(batch.map(sendOne))).find(({ status }) => status === 'rejected');
      if (refusal?.status === 'rejected') throw refusal.reason;
    }
    if (pending.isEmpty) await outboxEmptied(session);
    if (taken === 0) throw new Error('Nothing was sent: there is no message, and no line on standard input');
  } catch (cause) {
    const sent = taken > 0 ? `. ${counted(taken, 'other line')} sent or pending` : '';
    if (!interruption.signal.aborted) throw new Error(messageOf(cause) + sent, { cause });
  } finally {
    if (interruption.signal.aborted) process.exitCode = EXIT_INTERRUPTED;
    await pending.report();
  }
}

export async function send(to: string, words: readonly string[], flags: SendFlags): Promise<void> {
  // A missing file or a bad name is found before an account is registered for its sake.
  recipientOf(to);
  const body = await bodyOf(words, flags.file);
  const attachments = flags.attach && (await Promise.all(flags.attach.map(openAttachment)));
  const only = attachments || body !== undefined ? { body: body ?? '', attachments } : undefined;
  await withAccount(flags, { stay: 'brief' }, (session) => sendAll(session, to, only, flags));
}
