import { PrivateKey } from '@signalapp/libsignal-client';
import { libsignal } from '../../src/engine/libsignal/libsignal.js';
import { writePayload } from '../../src/protocol/content.js';
import { identifiedEnvelope } from '../../src/protocol/envelopes.js';
import { writePlaintext } from '../../src/protocol/plaintext.js';
import { Sessions } from '../../src/protocol/sessions.js';
import { accountIdOf } from '../../src/wire/account-name.js';
import { join, randomId } from '../relay/support/wire-client.js';

const NO_STORAGE: any = { session: () => undefined, saveSession: () => undefined };

/**
 * Gives a function that registers an account and writes to `client` from it, over a real session. A whole client for
 * each of thousands of peers would spend minutes on prekeys.
 */
export async function peersOf(client, transport) {
  const accountId = accountIdOf(client.account);
  const identity = PrivateKey.generate();
  const { accounts } = await (
    await join(transport, 'scout')
  ).call('claimKeys', { accounts: [{ accountId }], oneTime: false });
  const [{ identityKey, devices }] = accounts;
  const [{ deviceId, registrationId, signedKey }] = devices;

  return async (name: string) => {
    const peer = await join(transport, name, { identity });
    const local = { ...peer, identityPrivateKey: identity.serialize() };
    const sessions = new Sessions(libsignal, local, NO_STORAGE, Date.now());
    await sessions.start(accountId, identityKey, { deviceId, registrationId, signedKey }, 'durable');

    const content = { kind: 'message', from: name, clientMessageId: '1', tag: 't', sentAt: 1 } as const;
    const payload = writePayload({ ...content, encoding: 'utf8', wantsReceipt: true }, Buffer.from('hello'));
    const plaintext = writePlaintext({
      serial: 1,
      ephemeral: false,
      accessKey: peer.accessKey,
      replaces: [],
      payload,
      capabilities: 0,
    });
    const [ciphertext] = await sessions.encrypt({ accountId, deviceId, identityKey }, 'durable', [plaintext]);
    const envelope = identifiedEnvelope({ serial: 1, application: true, ciphertext });
    await peer.post({ key: randomId(), accountId, envelopes: [{ deviceId, registrationId, envelope }] });
    return peer;
  };
}
