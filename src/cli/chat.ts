import { createHash, randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { endWith, firstValueFrom, ignoreElements, merge, mergeMap, type Observable, takeWhile, tap } from 'rxjs';
import { type DecryptedEnvelope, SealstreamError } from '../entries/index.js';
import { type AccountFlags, recipientOf, type Session, withAccount } from './account.js';
import { saveAttachments } from './attachments.js';
import { liveScreen } from './live-screen.js';
import { type Output, standardOutput } from './output.js';
import { PendingSends } from './pending-sends.js';
import { plainScreen, type Screen } from './screen.js';
import { checkReach } from './send.js';
import { complain, counted } from './terminal-text.js';

const HELP = '/safety shows the safety number. /quit or Ctrl-D leaves. Type // for a leading /';

interface Conversation extends Session {
  readonly to: string;
  readonly screen: Screen;
  readonly pending: PendingSends;
  readonly notify: (notice: string) => void;
}

/** Bytes cannot be shown, and would be lost once acknowledged. The sender has no say in the file's name. */
async function saved({ storePath }: Session, id: string, bytes: Uint8Array): Promise<string> {
  const folder = `${storePath}-files`;
  const file = join(folder, createHash('sha256').update(id).digest('hex').slice(0, 32));
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await writeFile(file, bytes, { mode: 0o600, flush: true });
  return `[${counted(bytes.length, 'byte')}, saved as ${file}]`;
}

/** All mail is shown, whoever sent it, since what a consumer passes over is gone. */
function incoming(conversation: Conversation): Observable<unknown> {
  const { client, screen, notify, explain } = conversation;
  async function show(
    { id, sender, body, groupId, sentTo, attachments }: DecryptedEnvelope,
    signal: AbortSignal,
  ): Promise<void> {
    const group = groupId === undefined ? undefined : await client.groups.get(groupId);
    const where = groupId ? ` in ${group?.title ?? groupId}` : sentTo ? ` to ${sentTo}` : '';
    const text = typeof body === 'string' ? body : await saved(conversation, id, body);
    const files = attachments
      ? await saveAttachments(client, attachments, `${conversation.storePath}-files`, signal)
      : [];
    const notes = files.map(
      ({ size, path, error }) => `[${counted(size, 'byte')}, ${path ? `saved as ${path}` : `not saved: ${error}`}]`,
    );
    await screen.show({ speaker: sender.account + where, text: [text, ...notes].filter(Boolean).join(' ') });
  }
  return client.consume(async (message, { signal }) => {
    await show(message, signal);
    if (message.sentTo === undefined) client.markRead([message]).catch((error: unknown) => notify(explain(error)));
  });
}

/** A person sees the notice and can try again. A script has only the exit code. */
function notSent(reason: string, notify: Conversation['notify']): void {
  notify(`Not sent: ${reason}`);
  if (process.stdin.isTTY) return;
  if (!process.exitCode) complain(`A line was not sent: ${reason}`);
  process.exitCode = 1;
}

async function say({ client, to, screen, pending, notify, explain }: Conversation, text: string): Promise<void> {
  const clientMessageId = randomUUID();
  const shown = screen.show({ speaker: client.account, text, id: clientMessageId }).catch(() => undefined);
  try {
    checkReach(await client.send(recipientOf(to), text, { clientMessageId }), notify);
  } catch (error) {
    if (error instanceof SealstreamError && error.pending) return pending.add(error);
    screen.mark(clientMessageId, 'failed');
    notSent(explain(error), notify);
  }
  await shown;
}

async function obey(conversation: Conversation, line: string): Promise<void> {
  const { client, to, notify, explain } = conversation;
  if (!line.startsWith('/') || line.startsWith('//')) return say(conversation, line.replace(/^\//, ''));
  if (line.trim() === '/help') return notify(HELP);
  if (line.trim() !== '/safety') return notSent(`There is no such command. ${HELP}`, notify);
  if (typeof recipientOf(to) !== 'string') return notify('A group has no safety number. Each of its members has');
  notify(await client.safetyNumber(to).then((digits) => digits.replace(/\d{5}(?=\d)/g, '$& '), explain));
}

async function converse(conversation: Conversation, output: Output): Promise<void> {
  const { client, to, screen, pending, notify, interrupted$, dismissed$ } = conversation;
  client.outbox$.subscribe(({ clientMessageId, state }) => screen.mark(clientMessageId, state));
  notify(`You are ${client.account}, writing to ${to}. /help lists the commands`);
  const status$ = client.connection$.pipe(
    tap(({ state, reason }) => screen.setStatus(reason ? `${state}: ${reason}` : state)),
  );
  // At the end of input, each line has had its try.
  const left$ = screen.typed$.pipe(
    takeWhile((line) => line.trim() !== '/quit'),
    mergeMap((line) => obey(conversation, line)),
    ignoreElements(),
    endWith('left'),
  );
  const running$ = merge(status$, incoming(conversation)).pipe(ignoreElements());
  try {
    await firstValueFrom(merge(running$, left$, interrupted$, dismissed$, output.ended$));
  } finally {
    screen.close();
    await client.stop();
    await pending.report();
  }
}

export function chat(to: string, flags: AccountFlags): Promise<void> {
  recipientOf(to);
  const output = standardOutput();
  const isLive = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== 'dumb';
  let screen: Screen | undefined;
  const notify = (text: string): void => (screen ? void screen.show({ text }).catch(() => undefined) : complain(text));
  return withAccount(flags, { notify, stay: 'lasting' }, (session) => {
    screen = isLive ? liveScreen(output) : plainScreen(output);
    return converse({ ...session, to, screen, notify, pending: new PendingSends(session) }, output);
  });
}
