import { concat, defer, filter } from 'rxjs';
import type { Client, Group, Groups, SendResult, SendStatus } from '../../client/api.js';
import { SealstreamError, withDetails } from '../../core/errors.js';
import type { Script, SentMessage } from './script.js';
import { scriptedConsume } from './scripted-consumer.js';

const SAFETY_NUMBER = '0123456789'.repeat(6);

/** As a command does, it turns a throw into a rejection. */
function promised<Args extends unknown[], T>(run: (...args: Args) => T): (...args: Args) => Promise<T> {
  return (...args) => new Promise((resolve) => resolve(run(...args)));
}

function scriptedGroups(script: Script): Groups {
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
    changes$: script.groupChanges$.asObservable(),
    create: promised(({ title, members, admins = [] }) =>
      script.setGroup({
        groupId: `group-${groups.size + 1}`,
        title,
        members: [...new Set([account, ...admins, ...members])],
        admins: [...new Set([account, ...admins])],
        isMember: true,
      }),
    ),
    get: promised((groupId) => groups.get(groupId)),
    list: promised(() => [...groups.values()]),
    addMembers: promised((groupId, accounts) => change(groupId, (members) => [...members, ...accounts])),
    removeMembers: promised(remove),
    leave: promised((groupId) => void remove(groupId, [account])),
  };
}

/** A client with no Relay and no cryptography, which does what its script says and writes down what it is asked. */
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
  const stop = promised(() => script.connection$.next({ state: 'stopped' }));

  const client: Client = {
    account: script.account,
    deviceId: 1,
    consume: scriptedConsume(script, () => client),
    messages$: script.messages$.asObservable(),
    ephemeral$: script.ephemeral$.asObservable(),
    receipts$: script.receipts$.asObservable(),
    outbox$: script.outbox$.asObservable(),
    sendStatus: (id) =>
      concat(
        defer(() => [script.statuses.get(id)]),
        script.outbox$,
      ).pipe(filter((status): status is SendStatus => status?.clientMessageId === id)),
    connection$: script.connection$.asObservable(),
    diagnostics$: script.diagnostics$.asObservable(),
    identityChanges$: defer(() => concat([...script.untrusted.values()], script.identityChanges$)),
    faults$: script.faults$.asObservable(),
    groups: scriptedGroups(script),
    devices: {
      createLinkCode: promised(() => 'link-code'),
      list: promised(() => [{ deviceId: 1, createdAt: 0, current: true }]),
      remove: () => Promise.reject(new SealstreamError('UNKNOWN_DEVICE', "The test's account has no other device")),
    },
    send: promised((to, body, options) => post({ to, body, ...options }, 'sent')),
    enqueue: promised((to, body, options) => ({
      clientMessageId: post({ to, body, ...options }, 'pending').clientMessageId,
    })),
    markRead: promised((messages) => void script.read.push(...messages)),
    markViewed: promised((messages) => void script.viewed.push(...messages)),
    discard: promised((id) => void script.discarded.push(id)),
    safetyNumber: promised(() => SAFETY_NUMBER),
    trustIdentity: promised(({ account }) => void script.untrusted.delete(account)),
    rejectIdentity: promised(({ account }) => void script.untrusted.delete(account)),
    startRelaySubscription: start,
    startRetryRequestSubscription: start,
    stopRelaySubscription: stop,
    stop,
    close: stop,
  };
  return client;
}
