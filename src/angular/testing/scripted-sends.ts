import type { Body, DecryptedEnvelope, MessageRef, Recipient, SendOptions, SendResult } from '../../client/api.js';
import { type Draft, readDraft } from '../../client/features/messages/draft.js';
import { check, is } from '../../client/input.js';
import { asSealstreamError, invalidArgument, SealstreamError, withDetails } from '../../core/errors.js';
import { MAX_ID_LENGTH } from '../../protocol/limits.js';
import { accountName } from '../../wire/account-name.js';
import { MAX_DEVICE_ID } from '../../wire/limits.js';
import type { Script, SentMessage } from './script.js';
import { joinedGroup } from './scripted-groups.js';
import type { ScriptedMembers } from './with-defaults.js';

/** A Blob cannot be read at once, so its size stands for its content. */
const contentOf = ({ to, body, attachments, replyTo, expiresInMs }: Draft): string =>
  JSON.stringify([to, body.encoding, body.bytes.join(), attachments?.map(({ size }) => size), replyTo, expiresInMs]);

export function checkMessageRefs(messages: readonly MessageRef[]): void {
  check('messages', messages, is.list);
  for (const message of messages) {
    check('clientMessageId', message?.clientMessageId, is.text(1, MAX_ID_LENGTH));
    check('sender.deviceId', message.sender?.deviceId, is.integerUpTo(MAX_DEVICE_ID));
    accountName(message.sender.account);
  }
}

function ownMessage(script: Script, sent: SentMessage, sentAt: number): DecryptedEnvelope {
  const { to, body, clientMessageId, contentType, replyTo, expiresInMs } = sent;
  const { account } = script;
  const attachments = sent.attachments?.length ? sent.attachments.map((file) => script.addFile(file)) : undefined;
  const address = typeof to === 'string' ? { sentTo: accountName(to) } : { sentTo: to.groupId, groupId: to.groupId };
  const given = Object.entries({ contentType, replyTo, expiresInMs, attachments }).filter(
    ([, value]) => value !== undefined,
  );
  const fields = { clientMessageId, sender: { account, deviceId: 1 }, body, sentAt, arrivedSealed: false };
  return { id: `${account}/${clientMessageId}`, ...fields, ...address, ...Object.fromEntries(given) };
}

/** `send` and `enqueue`, behind the real client's checks. A call that those refuse is not recorded. */
export function scriptedSends(script: Script): ScriptedMembers {
  const contents = new Map<string, string>();

  function admit(draft: Draft, state: 'pending' | 'sent'): void {
    const { to, clientMessageId, ephemeral } = draft;
    if (ephemeral && state === 'pending')
      throw invalidArgument('An ephemeral message is never stored, so it cannot be enqueued. Use send()');
    if ('groupId' in to && (script.groups.has(to.groupId) || !script.groupsHeardFrom.has(to.groupId)))
      joinedGroup(script, to.groupId);
    if (ephemeral) return;
    const earlier =
      script.statuses.get(clientMessageId)?.state === 'failed' ? undefined : contents.get(clientMessageId);
    if (earlier !== undefined && earlier !== contentOf(draft)) {
      const message = 'The clientMessageId belongs to a send with another recipient, body, attachment, reply or timer';
      throw new SealstreamError('CLIENT_MESSAGE_ID_CONFLICT', message);
    }
    contents.set(clientMessageId, contentOf(draft));
  }

  function post(state: 'pending' | 'sent', to: Recipient, body: Body, options?: SendOptions): SendResult {
    const [clientMessageId, sentAt] = [options?.clientMessageId ?? `sent-${script.sent.length + 1}`, Date.now()];
    try {
      admit(readDraft(clientMessageId, sentAt, to, body, options), state);
      script.sent.push({ to, body, ...options, clientMessageId });
      if (!options?.ephemeral) {
        const failure = script.sendFailures.shift();
        if (script.history.isOn)
          script.history.add(ownMessage(script, { to, body, ...options, clientMessageId }, sentAt), false);
        script.setStatus({ clientMessageId, state: !failure ? state : failure.pending ? 'pending' : 'failed' });
        if (failure) throw failure;
      }
    } catch (error) {
      throw withDetails(asSealstreamError(error), { clientMessageId });
    }
    return { id: `${script.account}/${clientMessageId}`, clientMessageId, sentAt, recipientDeviceCount: 1 };
  }

  return {
    send: (...args) => post('sent', ...args),
    enqueue(...args) {
      const { clientMessageId, id } = post('pending', ...args);
      return { clientMessageId, id };
    },
    cancel(clientMessageId) {
      check('clientMessageId', clientMessageId, is.string);
      const { state, code, to } = script.statuses.get(clientMessageId) ?? {};
      if (state === 'pending') script.setStatus({ clientMessageId, state: 'failed', to, code: 'SEND_CANCELLED' });
      return state === 'pending' || code === 'SEND_CANCELLED';
    },
    deliveryOf(clientMessageId) {
      check('clientMessageId', clientMessageId, is.string);
      const to = script.sent.findLast((sent) => sent.clientMessageId === clientMessageId)?.to;
      const { state, code } = script.statuses.get(clientMessageId) ?? {};
      if (!to || !state) return [];
      const others = (groupId: string): readonly string[] =>
        script.groups.get(groupId)?.members.filter((name) => name !== script.account) ?? [];
      const accounts = typeof to === 'string' ? [accountName(to)] : others(to.groupId);
      return accounts.map((account) => ({ account, state, ...(code && { code }) }));
    },
  };
}
