import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import {
  ProtocolAddress,
  PublicKey,
  sealedSenderDecryptToUsmc,
  sealedSenderEncrypt,
  sealedSenderMultiRecipientEncrypt,
  SenderCertificate,
  SessionRecord,
  UnidentifiedSenderMessageContent,
} from '@signalapp/libsignal-client';
import type { Bytes } from '../../core/bytes.js';
import { CIPHERTEXT, type Engine, type SealedContent, type Unsealed } from '../engine.js';
import { addressOf, identityStore, sessionStore, unlessRefused, yieldNowAndThen } from './stores.js';

/** Inside a seal, a prekey message has this type. The others keep their numbers. */
const SEALED_PREKEY_TYPE = 1;

/** libsignal's constructor takes only the object that its encryption returned, so the content is parsed from bytes. */
function nativeContent(certificate: Bytes, { ciphertext, header }: SealedContent): UnidentifiedSenderMessageContent {
  const type = ciphertext.type === CIPHERTEXT.preKey ? SEALED_PREKEY_TYPE : ciphertext.type;
  const content = new BinaryWriter().tag(1, WireType.Varint).uint32(type);
  content.tag(2, WireType.LengthDelimited).bytes(certificate);
  content.tag(3, WireType.LengthDelimited).bytes(ciphertext.bytes);
  if (header.length > 0) content.tag(5, WireType.LengthDelimited).bytes(header);
  return UnidentifiedSenderMessageContent.deserialize(content.finish());
}

/** libsignal reads a recipient's registration id from a session record. This one holds nothing else. */
function recordWith(registrationId: number): SessionRecord {
  const state = new BinaryWriter().tag(10, WireType.Varint).uint32(registrationId).finish();
  return SessionRecord.deserialize(new BinaryWriter().tag(1, WireType.LengthDelimited).bytes(state).finish());
}

function readContent(content: UnidentifiedSenderMessageContent): Unsealed {
  return {
    ciphertext: { type: content.msgType(), bytes: content.contents() },
    header: content.groupId() ?? new Uint8Array(),
    certificate: content.senderCertificate().serialize(),
  };
}

export const sealedSender = {
  readCertificate: (bytes, trustRoot) =>
    unlessRefused(() => {
      const certificate = SenderCertificate.deserialize(bytes);
      if (!certificate.validate(PublicKey.deserialize(trustRoot), 0)) return undefined;
      return {
        accountId: certificate.senderUuid(),
        deviceId: certificate.senderDeviceId(),
        identityKey: certificate.key().serialize(),
        expiresAt: certificate.expiration(),
      };
    }),

  async seal(local, certificate, identityKey, contents) {
    const key = PublicKey.deserialize(identityKey);
    const identities = identityStore(local, { keyOf: () => key });
    // The address serves only to look up the key.
    const recipient = ProtocolAddress.new('recipient', 1);
    const sealed: Bytes[] = [];
    for (const content of contents) {
      await yieldNowAndThen(sealed.length);
      sealed.push(await sealedSenderEncrypt(nativeContent(certificate, content), recipient, identities));
    }
    return sealed;
  },

  async sealForMany(local, certificate, recipients, content) {
    const keys = new Map(
      recipients.map(({ accountId, identityKey }) => [accountId, PublicKey.deserialize(identityKey)]),
    );
    const records = recipients.map(({ registrationId }) => recordWith(registrationId));
    return sealedSenderMultiRecipientEncrypt({
      content: nativeContent(certificate, content),
      recipients: recipients.map(addressOf),
      identityStore: identityStore(local, { keyOf: (address) => keys.get(address.name()) }),
      sessionStore: Object.assign(sessionStore(), { getExistingSessions: () => Promise.resolve(records) }),
    });
  },

  async unseal(local, envelopes) {
    const identities = identityStore(local);
    const opened: (Unsealed | undefined)[] = [];
    for (const envelope of envelopes) {
      await yieldNowAndThen(opened.length);
      const content = sealedSenderDecryptToUsmc(envelope, identities).then(readContent);
      opened.push(await content.catch(() => undefined));
    }
    return opened;
  },
} satisfies Partial<Engine>;
