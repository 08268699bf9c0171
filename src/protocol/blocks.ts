import * as t from 'io-ts';
import { accountIdOf, isAccountName } from '../wire/account-name.js';
import { checked, timestamp } from '../wire/codec.js';
import { groupId } from '../wire/groups.js';
import { conversationKey } from './ids.js';

/**
 * One entry of the block list. Two copies merge by taking the later of each time, so all devices come to the same list
 * in whatever order they hear of the changes.
 */
export const blockEntry = t.type({
  target: t.union([checked<string>('name', isAccountName), t.type({ groupId })]),
  blockedAt: timestamp,
  /** The block holds unless this is later. */
  unblockedAt: timestamp,
});

export type BlockEntry = t.TypeOf<typeof blockEntry>;

export const keyOfTarget = (target: BlockEntry['target']): string =>
  typeof target === 'string' ? accountIdOf(target) : conversationKey(target);
