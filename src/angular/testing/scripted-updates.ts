import type { Body, Target } from '../../client/api.js';
import { readBody } from '../../client/features/messages/draft.js';
import { checkEmoji, readTarget } from '../../client/features/updates/input.js';
import { Script } from './script.js';
import type { ScriptedMembers } from './with-defaults.js';

type Change = { kind: 'reaction'; emoji: string | null } | { kind: 'edit'; body: Body } | { kind: 'retraction' };

/** `react`, `edit` and `retract`, behind the real client's checks. */
export function scriptedUpdates(script: Script): ScriptedMembers {
  function submit(message: Target, change: Change): void {
    const { messageId, to } = readTarget(script.account, message, change.kind);
    const from = { account: script.account, deviceId: 1 };
    const update = { messageId, from, ...('groupId' in to && to), at: Date.now(), ...change };
    script.updated.push(update);
    script.history.apply(update);
  }
  return {
    react: (message, emoji) => (checkEmoji(emoji), submit(message, { kind: 'reaction', emoji })),
    edit: (message, body) => (readBody(body), submit(message, { kind: 'edit', body })),
    retract: (message) => submit(message, { kind: 'retraction' }),
  };
}
