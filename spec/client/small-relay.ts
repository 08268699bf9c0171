import type { SignalProtocolRelayServer } from 'sealstream';

type Relay = SignalProtocolRelayServer;
type Registration = Parameters<Relay['keys']['register']>[0];
type Message = Parameters<Parameters<Relay['subscribe']>[0]>[0];
type Listener = { onEnvelope: (message: Message) => Promise<void> } & Parameters<Relay['subscribe']>[1];

/** The least that a relay can be: one device an account, no one-time keys, and neither `duplicate` nor `expiresAt`. */
export function smallRelay(now: () => number) {
  const accounts = new Map<string, Registration & { mail: Set<Message>; listener?: Listener }>();
  let count = 0;

  function offer(accountId: string, message: Message) {
    const { listener, mail } = accounts.get(accountId)!;
    listener?.onEnvelope(message).then(
      () => mail.delete(message),
      () => undefined,
    );
  }

  const relay: Relay = {
    send: async (posts, { accountId, deviceId }) =>
      posts.map((post) => {
        const { mail, listener } = accounts.get(post.accountId)!;
        for (const { envelope } of post.envelopes) {
          const message = { messageId: String(++count), sender: { accountId, deviceId }, envelope, enqueuedAt: now() };
          if (post.ephemeral) listener?.onEphemeral(message).catch(() => undefined);
          else offer(post.accountId, (mail.add(message), message));
        }
        return {};
      }),
    subscribe(onEnvelope, subscriber) {
      const account = accounts.get(subscriber.accountId)!;
      account.listener = { ...subscriber, onEnvelope };
      for (const message of account.mail) offer(subscriber.accountId, message);
      return { unsubscribe: () => (account.listener = undefined) };
    },
    keys: {
      async register(registration) {
        accounts.set(registration.accountId, { ...registration, mail: new Set() });
        return { deviceId: 1 };
      },
      async status({ accountId }) {
        const { signedKey, oneTimeKeys } = accounts.get(accountId)!;
        const lastKeyId = Math.max(...[signedKey, ...oneTimeKeys].map(({ keyId }) => keyId));
        return { oneTimeKeyCount: oneTimeKeys.length, lastKeyId, time: now() };
      },
      async upload({ signedKey }, { accountId }) {
        if (signedKey) Object.assign(accounts.get(accountId)!, { signedKey });
      },
      claim: async (claim) =>
        claim.accounts
          .flatMap(({ accountId }) => accounts.get(accountId) ?? [])
          .map(({ accountId, identityKey, registrationId, signedKey }) => ({
            accountId,
            identityKey,
            devices: [{ deviceId: 1, registrationId, signedKey }],
          })),
    },
  };
  const named = (name: string) => [...accounts.values()].find(({ account }) => account === name)!;
  return { relay, named };
}
