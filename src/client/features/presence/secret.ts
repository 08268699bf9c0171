import { accountSecret } from '../../../protocol/keys.js';
import type { Tables } from '../../../store/tables.js';
import { PRESENCE_SECRET_BYTES, type PresenceSecret } from '../../../wire/presence.js';
import type { Tx } from '../../client-store.js';
import type { Self } from '../../core.js';
import type { Needs } from '../parts.js';

/** It follows from the block list, so all of an account's devices have the same one, and each block replaces it. */
export function ownPresenceSecret({ identityPrivateKey }: Self, { blocks }: Tables): PresenceSecret {
  const { version, checksum } = blocks.summary();
  const purpose = `sealstream presence v1 ${version} ${checksum}`;
  return { version, secret: accountSecret(identityPrivateKey, purpose, PRESENCE_SECRET_BYTES) };
}

/** What it takes to watch an account, if we have that. */
export function secretOf(self: Self, tables: Tables, accountId: string): string | undefined {
  const held =
    accountId === self.accountId ? ownPresenceSecret(self, tables) : tables.contacts.get(accountId)?.presence;
  return held?.secret;
}

/** Stores the secrets that contacts send, and tells of each account whose secret has changed. */
export function keepSecrets(
  { self, events, inbox }: Needs<'self' | 'events' | 'inbox'>,
  changed: (accountId: string) => void,
): void {
  function keep(tx: Tx, accountId: string, { secret, version }: PresenceSecret): void {
    const held = tx.contacts.get(accountId)?.presence;
    if (accountId === self.accountId || held?.secret === secret || (held && held.version > version)) return;
    tx.contacts.update(accountId, { presence: { secret, version } });
    tx.afterCommit(() => changed(accountId));
  }

  inbox.handle({ presence: { accept: (tx, { content, arrival }) => keep(tx, arrival.sender.accountId, content) } });
  events.inCommit.directMessageCame.listen(
    (tx, { from, content }) => content.presence && keep(tx, from, content.presence),
  );
  events.inCommit.pinMoved.listen((tx, { accountId }) => tx.afterCommit(() => changed(accountId)));
  events.inCommit.blocksChanged.listen((tx) => tx.afterCommit(() => changed(self.accountId)));
}
