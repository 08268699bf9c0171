import type { Payload } from '../../protocol/content.js';
import { conversationKey } from '../../protocol/ids.js';
import type { Tables } from '../../store/tables.js';
import type { Uses } from '../core.js';

/**
 * Whether content is dropped unseen and unanswered. A blocked account's receipts, keys and changes to a group that we
 * are in still count, since they show nothing of theirs and our own mail depends on them.
 */
export function isFromBlocked({ self }: Uses<'self'>, tables: Tables, senderId: string, { content }: Payload): boolean {
  const { blocks, groups } = tables;
  if (senderId === self.accountId) return false;
  switch (content.kind) {
    case 'message':
    case 'update':
      return blocks.has(senderId) || (!!content.group && blocks.has(conversationKey(content.group)));
    case 'group':
      return blocks.has(senderId) && !groups.get(content.group.groupId)?.members[self.accountId];
    case 'linked':
      return blocks.has(senderId);
    default:
      return false;
  }
}
