// What the commands that manage an account have in common. Each does one thing, prints its result, and ends.

import { pullHostedRelayAfterWake, type Recipient, SealstreamError } from '../entries/index.js';
import { type AccountFlags, type Session, withAccount } from './account.js';
import { complain, inert } from './terminal-text.js';

export interface ManagingFlags extends AccountFlags {
  json?: boolean;
}

export const nameOf = (recipient: Recipient): string =>
  typeof recipient === 'string' ? recipient : `group:${recipient.groupId}`;

export const managing = (flags: AccountFlags, command: (session: Session) => Promise<void>): Promise<void> =>
  withAccount(flags, { autoStart: false, stay: 'brief' }, command);

/** Prints a result as one line of JSON, or else as rows whose fields are separated by tabs. */
export function show(
  { json }: Pick<ManagingFlags, 'json'>,
  result: unknown,
  rows: readonly (readonly string[])[],
): void {
  const lines = json ? [inert(JSON.stringify(result))] : rows.map((fields) => fields.map(inert).join('\t'));
  // Unlike a write of our own, it does not mind a reader that has left.
  if (lines.length > 0) console.log(lines.join('\n'));
}

/** Takes in the invitations, and the changes from other devices, that wait on the Relay. Messages go on waiting. */
export async function catchUp({ client, explain }: Session): Promise<void> {
  try {
    for (let hasMore: boolean | undefined = true; hasMore;) {
      // A pull wants a consumer at its start. This one has left before any message could reach it.
      const consumer = client.consume().subscribe();
      const page = pullHostedRelayAfterWake({ client });
      consumer.unsubscribe();
      hasMore = (await page).retainedWork;
    }
  } catch (error) {
    if (!(error instanceof SealstreamError && error.retryable)) throw error;
    complain(`What this device knows may be out of date. ${explain(error)}`);
  }
}
