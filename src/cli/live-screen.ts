import { createInterface } from 'node:readline';
import { styleText } from 'node:util';
import { Subject } from 'rxjs';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import type { Output } from './output.js';
import { type Entry, linesOfEntry, markNotice, remember, type Screen } from './screen.js';
import { inert } from './terminal-text.js';

/** Only we write in the margins: the time on the left, and a mark on the right. */
const INDENT = ' '.repeat('00:00   '.length);
const MARK_COLUMNS = ' delivered '.length;
const MIN_TEXT_COLUMNS = 10;
const DEFAULT_COLUMNS = 80;

const up = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : '');
const toColumn = (column: number): string => `\x1b[${column}G`;
const ERASE_BELOW = '\r\x1b[J';
const ERASE_RIGHT = '\x1b[K';
const [SAVE_CURSOR, RESTORE_CURSOR] = ['\x1b7', '\x1b8'];

function rowsOf(entry: Entry, columns: number): string[] {
  const width = Math.max(MIN_TEXT_COLUMNS, columns - INDENT.length - MARK_COLUMNS);
  const time = new Date().toTimeString().slice(0, 5);
  const style = entry.speaker === undefined ? 'dim' : entry.id ? 'cyan' : 'reset';
  return linesOfEntry(entry)
    .flatMap((line) => wrapAnsi(line, width, { hard: true, trim: false }).split(/\n ?/))
    .map((row, index) => (index === 0 ? `${styleText('dim', time)} ` : INDENT) + styleText(style, row));
}

/** A transcript that scrolls above the line being typed, and whose marks change in place. */
export function liveScreen(output: Output): Screen {
  const { stdin, stdout } = process;
  const editor = createInterface({ input: stdin, output: stdout, prompt: '> ' });
  const typed$ = new Subject<string>();
  const marked = new Map<string, { text: string; row: number }>();
  const columns = (): number => stdout.columns || DEFAULT_COLUMNS;
  let rowsShown = 0;
  let isOpen = true;

  editor.on('line', (line) => {
    const typedRows = Math.floor(stringWidth(editor.getPrompt() + line) / columns()) + 1;
    stdout.write(up(typedRows) + ERASE_BELOW);
    editor.prompt();
    if (line.trim() !== '') typed$.next(line);
  });
  // The terminal is raw, so Ctrl-C arrives as a key.
  editor.on('SIGINT', () => process.emit('SIGINT', 'SIGINT'));
  // After Ctrl-Z and `fg` the editor stays paused until it is asked for a prompt.
  editor.on('SIGCONT', () => editor.prompt(true));
  editor.on('close', () => {
    isOpen = false;
    stdout.write(up(editor.getCursorPos().rows) + ERASE_BELOW);
    typed$.complete();
  });
  // A resize moves rows by an unknown amount, so all are taken to be out of sight.
  stdout.on('resize', () => (rowsShown += stdout.rows));

  const promptRows = (): number => (isOpen ? editor.getCursorPos().rows : 0);

  function writeAbovePrompt(text: string, prompt = editor.getPrompt()): Promise<void> {
    const written = output.write(up(promptRows()) + ERASE_BELOW + text);
    editor.setPrompt(prompt);
    // The editor would first climb by its own count of the prompt's rows, which is stale after a paste.
    if (isOpen) Object.assign(editor, { prevRows: 0 }).prompt(true);
    return written;
  }

  function show(entry: Entry): Promise<void> {
    const rows = rowsOf(entry, columns());
    rowsShown += rows.length;
    if (entry.id) remember(marked, entry.id, { text: entry.text, row: rowsShown - 1 });
    return writeAbovePrompt(`${rows.join('\n')}\n`);
  }

  function mark(id: string, state: string): void {
    const message = marked.get(id);
    if (!message) return;
    if (state === 'failed') marked.delete(id);
    const distance = rowsShown - message.row + promptRows();
    const linesBelow = Math.floor(stringWidth(editor.getPrompt() + editor.line) / columns());
    if (distance + linesBelow >= stdout.rows) {
      if (state === 'failed') show(markNotice(state, message.text)).catch(() => undefined);
      return;
    }
    const text = styleText(state === 'failed' ? 'red' : state === 'read' ? 'green' : 'dim', state);
    const place = up(distance) + toColumn(columns() - MARK_COLUMNS + 2);
    stdout.write(SAVE_CURSOR + place + ERASE_RIGHT + text + RESTORE_CURSOR);
  }

  function setStatus(status: string): void {
    writeAbovePrompt('', `[${inert(status)}] > `).catch(() => undefined);
  }

  return { typed$, show, mark, setStatus, close: () => editor.close() };
}
