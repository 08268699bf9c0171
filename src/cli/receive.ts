import {
  concat,
  defer,
  distinctUntilChanged,
  filter,
  finalize,
  firstValueFrom,
  ignoreElements,
  last,
  map,
  merge,
  type Observable,
  repeat,
  scan,
  skipWhile,
  Subject,
  take,
  takeWhile,
  tap,
  throttleTime,
} from 'rxjs';
import { type Client, type DecryptedEnvelope, pullHostedRelayAfterWake, SealstreamError } from '../entries/index.js';
import { type AccountFlags, outboxEmptied, type Session, withAccount } from './account.js';
import { prepareFolder, saveAttachments } from './attachments.js';
import { readerHadTime, standardOutput } from './output.js';
import { showTransfers } from './progress-bar.js';
import { complain, counted, inert, messageOf } from './terminal-text.js';

export interface ReceiveFlags extends AccountFlags {
  count?: number;
  drain?: boolean;
  saveTo?: string;
}

const PROGRESS_INTERVAL_MS = 100;

/** Bytes go under a name of their own, so that no script takes base64 for the text. */
function jsonLine({ body, ...rest }: DecryptedEnvelope): string {
  const content = typeof body === 'string' ? { body } : { bodyBase64: Buffer.from(body).toString('base64') };
  return `${inert(JSON.stringify({ ...rest, ...content }))}\n`;
}

/** Completes when all that waited, on the Relay or in the store, is handled. It fails if the Relay is not there. */
function backlog(client: Client): Observable<never> {
  const pages$ = defer(() => pullHostedRelayAfterWake({ client })).pipe(
    repeat(),
    takeWhile(({ retainedWork }) => retainedWork === true),
  );
  const stored$ = client.diagnostics$.pipe(takeWhile(({ pendingMessages }) => pendingMessages > 0));
  return concat(pages$, stored$).pipe(ignoreElements());
}

/** Lines that scroll past on the terminal are their own progress. */
function withProgress(client: Client, backlog$: Observable<never>): Observable<never> {
  if (!process.stderr.isTTY || process.stdout.isTTY) return backlog$;
  return defer(() => {
    let total = 0;
    const progress = client.messages$
      .pipe(
        scan((count) => (total = count + 1), 0),
        throttleTime(PROGRESS_INTERVAL_MS),
      )
      .subscribe((count) => process.stderr.write(`\r\x1b[KReceiving: ${count}\r`));
    return backlog$.pipe(
      finalize(() => {
        progress.unsubscribe();
        complain(`Received ${counted(total, 'waiting message')}`);
      }),
    );
  });
}

function follow({ client, dismissed$ }: Session): Observable<never> {
  client.startRelaySubscription();
  const outages$ = client.connection$.pipe(
    filter(({ state }) => state === 'connected' || state === 'reconnecting'),
    map(({ state }) => state === 'connected'),
    distinctUntilChanged(),
    skipWhile(Boolean),
    tap((isUp) => complain(isUp ? 'Connected again' : 'The connection is down. Reconnecting')),
  );
  return merge(outages$, dismissed$).pipe(ignoreElements());
}

const cannotSave = (folder: string, cause: unknown): Error =>
  new Error(`Cannot save to ${folder}: ${messageOf(cause)}`, { cause });

async function withSavedFiles(
  { client }: Session,
  message: DecryptedEnvelope,
  folder: string,
  signal: AbortSignal,
): Promise<DecryptedEnvelope> {
  if (!message.attachments) return message;
  const attachments = await saveAttachments(client, message.attachments, folder, signal);
  for (const { error } of attachments.filter(({ error }) => error)) {
    complain(`An attachment from ${message.sender.account} cannot be had: ${error}`);
    process.exitCode = 1;
  }
  return { ...message, attachments };
}

async function printMessages(session: Session, { count, drain, saveTo }: ReceiveFlags): Promise<void> {
  const { client, interrupted$ } = session;
  const output = standardOutput();
  let written = 0;
  const failed$ = new Subject<never>();
  showTransfers(client);

  const printed$ = client.consume(async (received, { signal }) => {
    const message =
      saveTo === undefined
        ? received
        : await withSavedFiles(session, received, saveTo, signal).catch((error: unknown) => {
            // A command that stays connected outlasts an outage: the message comes again.
            if (!(error instanceof SealstreamError)) failed$.error(cannotSave(saveTo, error));
            else if (drain) failed$.error(error);
            throw error;
          });
    await readerHadTime(written);
    signal.throwIfAborted();
    await output.write(jsonLine(message));
    written++;
  });
  const enough$ = count === undefined ? printed$.pipe(ignoreElements()) : printed$.pipe(take(count), last());
  const mail$ = concat(
    withProgress(client, backlog(client)),
    defer(() => (drain ? outboxEmptied(session) : follow(session))),
  );
  // The first to end takes the consumer with it, so a message that was not written stays first in line.
  await firstValueFrom(merge(enough$, output.ended$, failed$, interrupted$, mail$));
}

export async function receive(flags: ReceiveFlags): Promise<void> {
  const { saveTo } = flags;
  if (saveTo !== undefined)
    await prepareFolder(saveTo).catch((cause: unknown) => Promise.reject(cannotSave(saveTo, cause)));
  const stay = flags.drain ? 'brief' : 'lasting';
  await withAccount(flags, { autoStart: false, stay }, (session) => printMessages(session, flags));
  // A reader that has stalled would keep the process alive, for a line that is no longer acknowledged.
  if (process.stdout.writableLength > 0) process.exit();
}
