import { concat, defer, filter } from 'rxjs';
import type { Client, Group, SendResult, SendStatus } from '../../client/api.js';
import { SealstreamError, withDetails } from '../../core/errors.js';
import type { Script, SentMessage } from './script.js';
import { scriptedConsume } from './scripted-consumer.js';
import { type ScriptedMembers, withDefaults } from './with-defaults.js';

const SAFETY_NUMBER = '0123456789'.repeat(6);

function scriptedGroups(script: Script): ScriptedMembers {
  const { account, groups } = script;
  const change = (groupId: string, membersOf: (members: readonly string[]) => readonly string[]): Group => {
    const group = groups.get(groupId);
    if (!group) throw new SealstreamError('UNKNOWN_GROUP', 'The test has no such group');
    const members = [...new Set(membersOf(group.members))];
    const admins = group.admins.filter((admin) => members.includes(admin));
    return script.setGroup({ ...group, members, admins, isMember: members.includes(account) });
  };
  const remove = (groupId: string, accounts: readonly string[]): Group =>
    change(groupId, (members) => members.filter((member) => !accounts.includes(member)));

  return {
    'groups.changes$': script.groupChanges$,
    'groups.create': ({ title, members, admins = [] }) =>
      script.setGroup({
        groupId: `group-${groups.size + 1}`,
        title,
        members: [...new Set([account, ...admins, ...members])],
        admins: [...new Set([account, ...admins])],
        isMember: true,
      }),
    'groups.get': (groupId) => groups.get(groupId),
    'groups.list': () => [...groups.values()],
    'groups.addMembers': (groupId, accounts) => change(groupId, (members) => [...members, ...accounts]),
    'groups.removeMembers': remove,
    'groups.leave': (groupId) => void remove(groupId, [account]),
  };
}

/** A client with no Relay and no cryptography. It behaves as the script says, and records what it is asked to do. */
export function scriptedClient(script: Script): Client {
  const post = (
    message: Omit<SentMessage, 'clientMessageId'> & Partial<SentMessage>,
    state: 'pending' | 'sent',
  ): SendResult => {
    const { clientMessageId = `sent-${script.sent.length + 1}` } = message;
    script.sent.push({ ...message, clientMessageId });
    const failure = message.ephemeral ? undefined : script.sendFailures.shift();
    if (!message.ephemeral) {
      script.setStatus({ clientMessageId, state: !failure ? state : failure.pending ? 'pending' : 'failed' });
    }
    if (failure) throw withDetails(failure, { clientMessageId });
    return { id: `${script.account}/${clientMessageId}`, clientMessageId, sentAt: Date.now(), recipientDeviceCount: 1 };
  };
  const start = (): void => script.connection$.next({ state: 'connected' });
  const stop = (): void => script.connection$.next({ state: 'stopped' });
  const { account, messages$, ephemeral$, receipts$, outbox$, connection$, diagnostics$, faults$ } = script;

  const client: Client = withDefaults(
    { account, deviceId: 1, consume: scriptedConsume(script, () => client), close: () => Promise.resolve(stop()) },
    {
      messages$,
      ephemeral$,
      receipts$,
      outbox$,
      connection$,
      diagnostics$,
      faults$,
      sendStatus: (id) =>
        concat(
          defer(() => [script.statuses.get(id)]),
          outbox$,
        ).pipe(filter((status): status is SendStatus => status?.clientMessageId === id)),
      identityChanges$: defer(() => concat([...script.untrusted.values()], script.identityChanges$)),
      ...scriptedGroups(script),
      'devices.createLinkCode': () => 'link-code',
      'devices.list': () => [{ deviceId: 1, createdAt: 0, current: true }],
      'devices.remove': () => {
        throw new SealstreamError('UNKNOWN_DEVICE', "The test's account has no other device");
      },
      send: (to, body, options) => post({ to, body, ...options }, 'sent'),
      enqueue: (to, body, options) => ({
        clientMessageId: post({ to, body, ...options }, 'pending').clientMessageId,
      }),
      markRead: (messages) => void script.read.push(...messages),
      markViewed: (messages) => void script.viewed.push(...messages),
      discard: (id) => void script.discarded.push(id),
      safetyNumber: () => SAFETY_NUMBER,
      trustIdentity: (change) => void script.untrusted.delete(change.account),
      rejectIdentity: (change) => void script.untrusted.delete(change.account),
      startRelaySubscription: start,
      startRetryRequestSubscription: start,
      stopRelaySubscription: stop,
      stop,
    },
  );
  return client;
}
