import type { Bytes } from '../../../core/bytes.js';
import { invalidArgument } from '../../../core/errors.js';
import { type Content, writePayload } from '../../../protocol/content.js';
import type { Send } from '../../../store/sends.js';
import { MAX_TIMESTAMP } from '../../../wire/codec.js';
import type { Messenger, Target } from '../../api.js';
import type { Tx } from '../../client-store.js';
import { membershipError, refOf } from '../groups/membership.js';
import { GroupSync } from '../groups/sync.js';
import { readBody } from '../messages/draft.js';
import { FINAL_VERSION } from '../messages/outdated.js';
import type { Needs } from '../parts.js';
import { applyUpdate, currentVersion, findOriginal, objectionTo, timeOf, type Update, versionOf } from './apply.js';
import { checkEmoji, type Named, readTarget } from './input.js';
import { defineUpdateJobs, queueUpdate } from './jobs.js';

type Deps = Needs<'self' | 'store' | 'events' | 'report' | 'runtime' | 'outbox' | 'readyToSend'>;

/** For a message that the history does not show. */
function isErased({ entries, expiries }: Tx, messageId: string, send: Send | undefined): boolean {
  if (entries.positionOf(messageId) !== undefined) return true;
  return !!send?.expiresInMs && send.tally.devices > 0 && !expiries.has(messageId);
}

/** `react()`, `edit()` and `retract()`. */
export function outgoingUpdates(deps: Deps, groupSync: GroupSync): Pick<Messenger, 'react' | 'edit' | 'retract'> {
  const { self, store } = deps;
  defineUpdateJobs(deps, groupSync);

  function queue(tx: Tx, to: Send['to'], update: Update, message: Send | undefined): void {
    const { content, body } = update;
    const { serial, change, messageId } = content;
    tx.sends.addControl(serial, writePayload(content, body), tx.stamp);
    if (change === 'edit') tx.sentEdits.add(serial, messageId, versionOf(update));
    queueUpdate(deps, tx, serial, to, message);
  }

  function admit(
    tx: Tx,
    { to, messageId }: Named,
    fields: Pick<Content<'update'>, 'change' | 'emoji' | 'encoding'>,
    body: Bytes,
  ): void {
    const group = 'groupId' in to ? tx.groups.get(to.groupId) : undefined;
    const refusal = 'groupId' in to && membershipError(group, self.accountId);
    if (refusal) throw refusal;
    const address = 'account' in to ? { to: to.account } : { group: group && refOf(group) };
    const content = {
      kind: 'update',
      from: self.account,
      messageId,
      ...fields,
      ...address,
      serial: store.nextSerial(),
      at: 0,
    } as const;
    const draft = { content, body, arrival: { sender: self, identityKey: self.identityKey } };

    const original = findOriginal(self, tx, messageId);
    const objection = original && objectionTo(self, draft, original);
    if (objection) throw invalidArgument(`The ${fields.change} is not allowed, because ${objection}`);
    const row = original?.row;
    const version = currentVersion(tx, draft, row);
    if (version === FINAL_VERSION) return;

    const send = tx.sends.findByMessageId(self, messageId);
    const isEdit = fields.change === 'edit';
    if (isEdit && !row && isErased(tx, messageId, send))
      throw invalidArgument('The message has expired or was removed, so it cannot be edited');
    const expiresInMs = isEdit ? (row?.entry.message ?? send)?.expiresInMs : undefined;
    const isUnsent = send?.state === 'failed' && send.tally.devices === 0 && !tx.copies.hasAny(send.serial);

    // Later than what it replaces, whatever the clocks of this account's devices say.
    const replaced = Math.max(timeOf(version), tx.settings.get('lastUpdateAt') ?? 0);
    const at = Math.min(Math.max(tx.now, replaced + 1), MAX_TIMESTAMP);
    const update = { ...draft, content: { ...content, at, expiresInMs } };
    tx.settings.set('lastUpdateAt', at);
    if (isUnsent && !row && fields.change !== 'retraction') return;
    if (!applyUpdate(deps, tx, update, row) && !isUnsent) queue(tx, to, update, send);
  }

  function submit(message: Target, fields: Parameters<typeof admit>[2], body = new Uint8Array()): Promise<void> {
    const named = readTarget(self.account, message, fields.change);
    deps.readyToSend();
    return store.write((tx) => admit(tx, named, fields, body));
  }

  return {
    react: (message, emoji) => (checkEmoji(emoji), submit(message, { change: 'reaction', emoji: emoji ?? undefined })),
    edit(message, body) {
      const { encoding, bytes } = readBody(body);
      return submit(message, { change: 'edit', encoding }, bytes);
    },
    retract: (message) => submit(message, { change: 'retraction' }),
  };
}
