import type { Engine } from '../engine.js';
import { groupTokens } from './group-tokens.js';
import { keys } from './keys.js';
import { retryRequests } from './retry-requests.js';
import { sealedSender } from './sealed-sender.js';
import { senderKeys } from './sender-keys.js';
import { sessions } from './sessions.js';

/** The engine on Signal's native library. */
export const libsignal: Engine = {
  ...keys,
  ...sessions,
  ...retryRequests,
  ...sealedSender,
  ...senderKeys,
  ...groupTokens,
};
