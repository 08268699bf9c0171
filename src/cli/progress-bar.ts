import type { Messenger, Transfer } from '../entries/index.js';

const INTERVAL_MS = 100;
const BAR_CELLS = 20;
const CLEAR_LINE = '\r\x1b[K';

function barOf({ direction, bytes, size }: Transfer): string {
  const bar = '#'.repeat(Math.floor((BAR_CELLS * bytes) / size)).padEnd(BAR_CELLS, '-');
  const total = size < 1024 ** 2 ? `${Math.ceil(size / 1024)} KiB` : `${(size / 1024 ** 2).toFixed(1)} MiB`;
  return `${direction === 'up' ? 'Uploading' : 'Downloading'} [${bar}] ${Math.floor((100 * bytes) / size)}% of ${total}`;
}

/** On a terminal, shows the running transfer on one line, which is cleared when it is complete. */
export function showTransfers(client: Messenger): void {
  const { stderr } = process;
  if (!stderr.isTTY) return;
  let shownAt = -Infinity;
  client.attachments.transfers$.subscribe({
    next(transfer) {
      const isOver = transfer.bytes === transfer.size;
      if (!isOver && performance.now() - shownAt < INTERVAL_MS) return;
      shownAt = isOver ? -Infinity : performance.now();
      stderr.write(CLEAR_LINE + (isOver ? '' : `${barOf(transfer)}\r`));
    },
    complete: () => shownAt > -Infinity && stderr.write(CLEAR_LINE),
  });
}
