import { fdatasyncSync, fstatSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Observable, of, ReplaySubject, switchMap, throwError } from 'rxjs';

/**
 * A pipe takes a write whether or not its reader will use it, and does not say what was read. So each of the first
 * lines is given time to satisfy a reader such as `head`, whose leaving then fails the next write.
 */
const PACED_LINES = 10;
const PACE_MS = 100;

export interface Output {
  /** Resolves when the text has left this process, and is on disk if the output is a file. */
  readonly write: (text: string) => Promise<void>;
  /** Emits when the reader has left, and errors on any other failure. Either comes before `write` rejects. */
  readonly ended$: Observable<unknown>;
}

export function standardOutput(): Output {
  const { stdout } = process;
  const isFile = fstatSync(stdout.fd).isFile();
  const failed$ = new ReplaySubject<NodeJS.ErrnoException>(1);
  stdout.on('error', (error: Error) => failed$.next(error));

  async function write(text: string): Promise<void> {
    try {
      if (!isFile) return await new Promise((done, fail) => stdout.write(text, (e) => (e ? fail(e) : done())));
      writeFileSync(stdout.fd, text);
      fdatasyncSync(stdout.fd);
    } catch (error) {
      failed$.next(error as Error);
      throw error;
    }
  }

  const ended$ = failed$.pipe(
    switchMap(({ code, message }) =>
      code === 'EPIPE' ? of(code) : throwError(() => new Error(`Cannot write to standard output: ${message}`)),
    ),
  );
  return { write, ended$ };
}

/** Waits for as long as the reader of a pipe may need to leave, after that many lines. */
export async function readerHadTime(linesWritten: number): Promise<void> {
  if (linesWritten === 0 || linesWritten > PACED_LINES) return;
  const stats = fstatSync(process.stdout.fd);
  if (stats.isFIFO() || stats.isSocket()) await sleep(PACE_MS);
}
