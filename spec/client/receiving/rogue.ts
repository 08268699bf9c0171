import { memoryStore, pullHostedRelayAfterWake } from 'sealstream';
import { libsignal } from '../../../src/engine/libsignal/libsignal.js';
import { OWN_CAPABILITIES, writePayload } from '../../../src/protocol/content.js';
import { Envelopes, identifiedEnvelope } from '../../../src/protocol/envelopes.js';
import { writePlaintext } from '../../../src/protocol/plaintext.js';
import { Sessions } from '../../../src/protocol/sessions.js';
import { openStore } from '../../../src/store/store.js';
import { tablesOf } from '../../../src/store/tables.js';
import { accountIdOf } from '../../../src/wire/account-name.js';
import { localOf } from '../../protocol/support.js';

export const content = (from, fields = {}) => ({
  ...{ kind: 'message', from, clientMessageId: 'id', tag: 'tag', sentAt: 0, encoding: 'utf8', wantsReceipt: false },
  ...fields,
});

export const payloadOf = (value, body = 'forged') => writePayload(value, Buffer.from(body));

/** A payload around any text, where `payloadOf` takes only what JSON.stringify can write. */
export function rawPayload(json) {
  const payload = Buffer.concat([Buffer.alloc(4), Buffer.from(json)]);
  payload.writeUInt32BE(payload.length - 4);
  return payload;
}

/**
 * An account that has exchanged a message with `victim`, and then leaves its client behind, to write envelopes by hand
 * on its real session. The victim's message had the id `to-<account>`.
 */
export async function rogue({ client, advance, hold, wallNow }, account, victim) {
  const store = memoryStore();
  const honest = await client(account, { store, deliveryReceipts: 'off', hooks: { onMessageDecrypted() {} } });
  await victim.send(account, 'hello', { clientMessageId: `to-${account}` });
  await advance('1s');
  await honest.send(victim.account, 'typing', { ephemeral: true });
  await honest.close();

  const tables = tablesOf(openStore(store));
  const enrolment: any = tables.settings.get('enrolment');
  const sender = { accountId: accountIdOf(account), deviceId: 1 };
  const local = localOf({ ...enrolment, ...sender });
  const peer = { ...tables.contacts.get(accountIdOf(victim.account))!, deviceId: 1 };
  const sessions = new Sessions(libsignal, local, tables.keys, wallNow());
  let lastSerial = 0;

  async function write({
    payload,
    plaintext,
    certificate,
    sealer = local,
    replaces = [],
    rewrite = (bytes) => bytes,
  }: any) {
    const header = { serial: ++lastSerial, application: true };
    const fields = { ephemeral: false, accessKey: enrolment.accessKey, capabilities: OWN_CAPABILITIES };
    plaintext ??= rewrite(writePlaintext({ ...header, ...fields, replaces, payload }));
    const [ciphertext] = await sessions.encrypt(peer, 'durable', [plaintext]);
    if (!certificate) return { envelope: identifiedEnvelope({ ...header, ciphertext }), sender };
    const envelopes = new Envelopes(libsignal, sealer, undefined);
    return { envelope: (await envelopes.seal(certificate, peer.identityKey, [{ ...header, ciphertext }]))[0] };
  }

  return {
    local,
    certificate: tables.settings.get('certificate')!,
    write: (fields) => hold(write(fields)),
    say: (body, certificate?) =>
      hold(write({ payload: payloadOf(content(account, { clientMessageId: body }), body), certificate })),
  };
}

let lastId = 0;

/** Plays a Relay that serves these messages as a page. */
export function serve({ intercept, wallNow }, client, mail) {
  const messages = mail.map((fields) => ({ messageId: `forged-${++lastId}`, enqueuedAt: wallNow(), ...fields }));
  intercept({ client, route: 'mailbox/pull', times: 1 }, { body: { messages } });
  return pullHostedRelayAfterWake({ client });
}
