import { invalidArgument } from '../../../core/errors.js';
import type { Content } from '../../../protocol/content.js';
import { MAX_EMOJI_LENGTH, MAX_ID_LENGTH } from '../../../protocol/limits.js';
import type { Send } from '../../../store/sends.js';
import { accountName } from '../../../wire/account-name.js';
import type { Target } from '../../api.js';
import { check, is } from '../../input.js';
import { readRecipient } from '../messages/draft.js';

/** A {@link Target}, checked. */
export interface Named {
  readonly messageId: string;
  readonly to: Send['to'];
}

export function readTarget(ownAccount: string, message: Target, change: Content<'update'>['change']): Named {
  if (typeof message?.sender !== 'object')
    throw invalidArgument(
      '`message` must be a received message, an entry of the history, or { id, sender, sentTo or groupId }',
    );
  check('message.id', message.id, is.text(1, MAX_ID_LENGTH));
  check('message.sender.account', message.sender?.account, is.string);
  const { id, sender, groupId, sentTo } = message;
  const account = accountName(sender.account);
  if (change !== 'reaction' && account !== ownAccount)
    throw invalidArgument('Only the account that sent a message can edit or retract it');
  const to = groupId === undefined ? (account === ownAccount ? sentTo : account) : { groupId };
  if (to === undefined) throw invalidArgument("One of this account's own messages needs `sentTo`, or `groupId`");
  return { messageId: id, to: readRecipient(to) };
}

export function checkEmoji(emoji: string | null): void {
  if (emoji !== null && is.text(1, MAX_EMOJI_LENGTH)(emoji))
    throw invalidArgument(
      `\`emoji\` must be a string of 1 to ${MAX_EMOJI_LENGTH} characters, or null to take a reaction back`,
    );
}
