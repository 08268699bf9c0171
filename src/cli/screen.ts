import { from, map, mergeAll, type Observable } from 'rxjs';
import { linesOf } from './lines.js';
import type { Output } from './output.js';
import { inert } from './terminal-text.js';

export interface Entry {
  /** Absent on a notice of our own. */
  readonly speaker?: string;
  readonly text: string;
  /** On a message from this terminal: what its marks go by. */
  readonly id?: string;
}

/** Where a chat happens. All text that it is given is shown as text. */
export interface Screen {
  /** Completes at the end of input. */
  readonly typed$: Observable<string>;
  /** Resolves when the entry is written. */
  show(entry: Entry): Promise<void>;
  mark(id: string, mark: string): void;
  setStatus(status: string): void;
  close(): void;
}

const QUOTED_LENGTH = 40;
/** Marks of messages before these are no longer shown. */
const MARKED_MESSAGES = 1000;

/** The lines of an entry. Callers indent all but the first, so that no peer can write a line in another's name. */
export function linesOfEntry({ speaker, text }: Entry): string[] {
  const lines = text.replaceAll('\t', '    ').split(/\r?\n/).map(inert);
  return lines.with(0, `${speaker === undefined ? '*' : `${inert(speaker)}:`} ${lines[0]}`);
}

export function markNotice(mark: string, text: string): Entry {
  const characters = [...text];
  return { text: `${mark}: ${characters.slice(0, QUOTED_LENGTH).join('')}${characters[QUOTED_LENGTH] ? '…' : ''}` };
}

export function remember<T>(messages: Map<string, T>, id: string, message: T): void {
  const [oldest = id] = messages.set(id, message).keys();
  if (messages.size > MARKED_MESSAGES) messages.delete(oldest);
}

/** For pipes and dumb terminals: every event is a line. A failed write is for `output.ended$` to tell. */
export function plainScreen(output: Output): Screen {
  const texts = new Map<string, string>();
  const show = (entry: Entry): Promise<void> => {
    if (entry.id) remember(texts, entry.id, entry.text);
    return output.write(`${linesOfEntry(entry).join('\n    ')}\n`);
  };
  const tell = (entry: Entry): void => void show(entry).catch(() => undefined);
  return {
    typed$: from(linesOf(process.stdin)).pipe(
      mergeAll(),
      map(({ text }) => text),
    ),
    show,
    mark(id, mark) {
      const text = texts.get(id);
      if (text !== undefined) tell(markNotice(mark, text));
      if (mark === 'failed') texts.delete(id);
    },
    setStatus: (status) => tell({ text: status }),
    close: () => void process.stdin.destroy(),
  };
}
