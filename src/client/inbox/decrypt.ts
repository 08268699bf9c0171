import type { Bytes } from '../../core/bytes.js';
import { SealstreamError } from '../../core/errors.js';
import { CIPHERTEXT, type Undecrypted } from '../../engine/engine.js';
import { type Payload, readPayload } from '../../protocol/content.js';
import type { OpenedEnvelope } from '../../protocol/envelopes.js';
import { decryptionFailed, illFormedCiphertext, invalidEnvelope } from '../../protocol/errors.js';
import type { Channel } from '../../protocol/key-storage.js';
import { type Plaintext, readPlaintext } from '../../protocol/plaintext.js';
import type { Decryption } from '../../protocol/sessions.js';
import type { Tables } from '../../store/tables.js';
import { accountIdOf, isAccountName } from '../../wire/account-name.js';
import { allEnded, groupBy } from '../concurrency.js';
import type { KeyOperation } from '../key-operations.js';

/** As much of a plaintext as this release can read. `fields` is absent for a later version, `payload` for an unknown kind. */
export interface Parsed {
  readonly fields?: Plaintext;
  readonly payload?: Payload;
}

export interface Decrypted extends Decryption, Parsed {}

type Claims = Pick<OpenedEnvelope, 'sender' | 'serial'> & Pick<Decryption, 'groupId'>;

/** Reads a plaintext, and holds it to what its envelope said. Throws `INVALID_ENVELOPE` or `DECRYPTION_FAILED`. */
export function parse({ contacts }: Tables, plaintext: Bytes, claims: Claims, ephemeral: boolean): Parsed {
  const { sender, serial, groupId } = claims;
  const fields = readPlaintext(plaintext);
  if (fields === 'unknown') return {};
  // The Relay changed the serial or the channel. The true message can still be asked for.
  if (fields.serial !== serial || fields.ephemeral !== ephemeral) throw decryptionFailed();
  const payload = readPayload(fields.payload);
  if (payload === 'unknown') return { fields };
  if (!payload) throw invalidEnvelope('its content is ill-formed');

  const { content } = payload;
  const isKnownName = content.from === contacts.get(sender.accountId)?.name;
  if (!isKnownName && !(isAccountName(content.from) && accountIdOf(content.from) === sender.accountId))
    throw invalidEnvelope('it names another sender');
  if (groupId !== undefined && (content.kind !== 'message' || content.group?.groupId !== groupId))
    throw invalidEnvelope('its sender key belongs to another group');
  return { fields, payload };
}

/**
 * Decrypts and parses envelopes, each device's in order. An envelope that does not decrypt changes no key, and gives
 * an error. One that decrypts and is then refused makes this throw, so that the operation keeps nothing.
 */
export async function decrypt(
  op: KeyOperation,
  envelopes: readonly OpenedEnvelope[],
  channel: Channel,
): Promise<Map<OpenedEnvelope, Decrypted | SealstreamError>> {
  const results = new Map<OpenedEnvelope, Decrypted | SealstreamError>();
  const isShared = ({ ciphertext }: OpenedEnvelope): boolean =>
    ciphertext.type === CIPHERTEXT.senderKey && channel === 'durable';

  function read({ sender, serial }: OpenedEnvelope, result: Decryption | Undecrypted): Decrypted | SealstreamError {
    if (result === 'failed') return decryptionFailed();
    if (result === 'ill-formed') return illFormedCiphertext();
    const claims = { sender, serial, groupId: result.groupId };
    return Object.assign(result, parse(op.tables, result.plaintext, claims, channel !== 'durable'));
  }

  /** Pairwise envelopes go to the engine in runs. A group message ends a run, since the run may hold its sender key. */
  async function decryptFromDevice(rest: [OpenedEnvelope, ...OpenedEnvelope[]]): Promise<void> {
    while (rest.length > 0) {
      const [{ sender, ciphertext }] = rest;
      const sharedAt = rest.findIndex(isShared);
      const run = rest.splice(0, sharedAt < 0 ? rest.length : sharedAt || 1);
      const ciphertexts = run.map((envelope) => envelope.ciphertext);
      const decryptions = await (sharedAt === 0
        ? Promise.all([op.senderKeys.decrypt(sender, ciphertext)])
        : op.sessions.decrypt(sender, channel, ciphertexts));
      for (const [index, envelope] of run.entries()) {
        const result = read(envelope, decryptions[index] ?? 'failed');
        const content = result instanceof SealstreamError ? undefined : result.payload?.content;
        if (content?.kind === 'sender-key' && channel === 'durable')
          await op.senderKeys.receive(sender, content.groupId, content.senderKey);
        results.set(envelope, result);
      }
    }
  }

  await allEnded(groupBy(envelopes, ({ sender }) => `${sender.accountId}.${sender.deviceId}`).map(decryptFromDevice));
  return results;
}
