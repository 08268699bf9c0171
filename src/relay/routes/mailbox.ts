import { SealstreamError } from '../../core/errors.js';
import { FEATURES } from '../../wire/connection.js';
import { PAGE_MESSAGES, PAGE_RECEIPTS, PROTOCOL_VERSION } from '../../wire/limits.js';
import type { Context } from '../context.js';
import { positionsOf } from '../mail/entries.js';
import { readMessages, readReceipts } from '../mail/pages.js';
import { acknowledge } from '../mail/removal.js';
import type { Handlers } from './handlers.js';

export function mailboxRoutes(context: Context): Handlers<'connection' | 'pull' | 'acknowledge'> {
  return {
    connection: () => ({
      protocolVersion: PROTOCOL_VERSION,
      endpoint: context.settings.endpoint,
      features: Object.keys(FEATURES).filter((feature) => feature !== 'attachments' || context.parts),
    }),

    async pull({ cursor = '0' }, { caller: { mailbox } }) {
      const [after] = positionsOf([cursor]);
      if (after === undefined) throw new SealstreamError('INVALID_REQUEST', 'The cursor is not from this Relay');
      const messages = await readMessages(context, mailbox, after, PAGE_MESSAGES);
      const receipts = await readReceipts(
        context,
        mailbox,
        0,
        messages.items.length < PAGE_MESSAGES ? PAGE_RECEIPTS : 0,
      );
      return {
        messages: messages.items,
        receipts: receipts.items,
        nextCursor: messages.end?.toString(),
        retainedWork: messages.hasMore || receipts.hasMore,
        failedEntries: messages.failed.length > 0 ? messages.failed : undefined,
      };
    },

    acknowledge({ messageIds, receiptIds }, { caller }) {
      const positions = { messages: positionsOf(messageIds), receipts: positionsOf(receiptIds) };
      return acknowledge(context, caller.mailbox, [positions], 'http');
    },
  };
}
