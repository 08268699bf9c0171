import { concat, defer, filter } from 'rxjs';
import type { Client, IdentityChange, MessageRef, SendStatus } from '../../client/api.js';
import { checkDownloadOptions } from '../../client/features/attachments/input.js';
import { check, is } from '../../client/input.js';
import { invalidArgument, SealstreamError } from '../../core/errors.js';
import { accountName } from '../../wire/account-name.js';
import { MAX_DEVICE_ID } from '../../wire/limits.js';
import type { Script } from './script.js';
import { scriptedConsume } from './scripted-consumer.js';
import { scriptedGroups } from './scripted-groups.js';
import { scriptedPeople } from './scripted-people.js';
import { checkMessageRefs, scriptedSends } from './scripted-sends.js';
import { scriptedUpdates } from './scripted-updates.js';
import { withDefaults } from './with-defaults.js';

const SAFETY_NUMBER = '0123456789'.repeat(6);

/** A client with no Relay and no cryptography. It behaves as the script says, refuses what a real one would, and records the rest. */
export function scriptedClient(script: Script): Client {
  let isClosed = false;
  const checkOpen = (): void => {
    if (isClosed) throw new SealstreamError('CLIENT_CLOSED', 'The client is closed');
  };
  const marking = (marked: MessageRef[]) => (messages: readonly MessageRef[]) => {
    checkMessageRefs(messages);
    marked.push(...messages);
    script.history.markRead(messages);
  };
  const decide = (change: IdentityChange): void => {
    check('change.account', change?.account, is.string);
    const latest = script.changes.filter(({ account }) => account === change.account).at(-1);
    if (!latest || latest.safetyNumber !== change.safetyNumber)
      throw invalidArgument("This is not the contact's latest identity change. Take it from identityChanges$");
    script.untrusted.delete(change.account);
  };
  const close = (): Promise<void> => ((isClosed = true), Promise.resolve(stop()));
  const start = (): void => script.connection$.next({ state: 'connected' });
  const stop = (): void => script.connection$.next({ state: 'stopped' });
  const { account, messages$, ephemeral$, receipts$, outbox$, connection$, diagnostics$, faults$ } = script;

  const client: Client = withDefaults(
    { account, deviceId: 1, consume: scriptedConsume(script, () => client), close },
    {
      messages$,
      ephemeral$,
      receipts$,
      updates$: script.updates$,
      outbox$,
      connection$,
      diagnostics$,
      faults$,
      sendStatus: (id) =>
        concat(
          defer(() => (check('clientMessageId', id, is.string), [script.statuses.get(id)])),
          outbox$,
        ).pipe(filter((status): status is SendStatus => status?.clientMessageId === id)),
      identityChanges$: defer(() => concat([...script.untrusted.values()], script.identityChanges$)),
      'attachments.transfers$': script.transfers$,
      'attachments.download'(attachment, options = {}) {
        const file = script.files.get(attachment?.id);
        if (!file)
          throw new SealstreamError(
            'ATTACHMENT_EXPIRED',
            "The test has no such file. Make one with the controller's attachment()",
          );
        checkDownloadOptions(options, file.size);
        options.signal?.throwIfAborted();
        return file.slice(options.offset).stream();
      },
      ...scriptedGroups(script),
      'devices.createLinkCode': () => 'link-code',
      'devices.list': () => [{ deviceId: 1, createdAt: 0, current: true }],
      'devices.remove': (deviceId) => {
        check('deviceId', deviceId, is.integerUpTo(MAX_DEVICE_ID));
        throw new SealstreamError('UNKNOWN_DEVICE', "The test's account has no other device");
      },
      ...scriptedSends(script),
      ...scriptedUpdates(script),
      ...scriptedPeople(script),
      deleteAccount: () => ((script.isAccountDeleted = true), void close()),
      ...script.history.members(marking(script.read)),
      markRead: marking(script.read),
      markViewed: marking(script.viewed),
      discard: (id) => (check('messageId', id, is.string), void script.discarded.push(id)),
      safetyNumber: (name) => (accountName(name), SAFETY_NUMBER),
      trustIdentity: decide,
      rejectIdentity: decide,
      startRelaySubscription: start,
      startRetryRequestSubscription: start,
      stopRelaySubscription: stop,
      stop,
    },
    checkOpen,
  );
  if (script.history.isOn) client.consume().subscribe();
  return client;
}
