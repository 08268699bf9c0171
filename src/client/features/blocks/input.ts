import { invalidArgument } from '../../../core/errors.js';
import type { Recipient } from '../../api.js';
import { readRecipient } from '../messages/draft.js';

/** The account need not exist, nor the group be known yet. */
export function readBlockTarget(ownAccount: string, target: Recipient): Recipient {
  const to = readRecipient(target);
  if ('groupId' in to) return to;
  if (to.account === ownAccount) throw invalidArgument('An account cannot block itself');
  return to.account;
}
