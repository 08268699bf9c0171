import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Messenger, SealstreamError } from '../entries/index.js';

/** How long to wait for one command to leave the store. One that is `lasting` runs until somebody ends it. */
const PATIENCE_MS = { brief: 60_000, lasting: 3000 };
const POLL_MS = 200;

export type Stay = keyof typeof PATIENCE_MS;

/** Only advice to those who wait, so it may be stale or missing. The store's own lock keeps them out. */
export const noteFile = (storePath: string): string => `${storePath}-turn`;

function readNote(storePath: string): string {
  try {
    return readFileSync(noteFile(storePath), 'utf8');
  } catch {
    return '';
  }
}

function writeNote(storePath: string, stay: Stay): void {
  try {
    writeFileSync(noteFile(storePath), `${stay} ${process.pid} ${Date.now()}\n`, { mode: 0o600 });
  } catch {
    // Others then wait for longer than they need to.
  }
}

/** Opens the store when it is free. It waits for any number of commands, as long as each makes way in time. */
export async function inTurn(storePath: string, stay: Stay, open: () => Promise<Messenger>): Promise<Messenger> {
  let holder = { note: readNote(storePath), since: performance.now() };
  for (;;) {
    try {
      const client = await open();
      writeNote(storePath, stay);
      return client;
    } catch (error) {
      if (!(error instanceof SealstreamError && error.code === 'STORE_LOCKED')) throw error;
      const note = readNote(storePath);
      if (note !== holder.note) holder = { note, since: performance.now() };
      if (performance.now() - holder.since > PATIENCE_MS[note.startsWith('lasting') ? 'lasting' : 'brief']) throw error;
      await sleep(POLL_MS * (0.5 + Math.random()));
    }
  }
}
