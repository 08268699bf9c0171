import { Aci } from '@signalapp/libsignal-client';
import * as zk from '@signalapp/libsignal-client/dist/zkgroup/index.js';
import MultiRecipientMessage from '@signalapp/libsignal-client/dist/SealedSenderMultiRecipientMessage.js';
import type { Bytes } from '../../../src/core/bytes.js';
import { DAY_MS } from '../../../src/core/durations.js';
import type { Engine, IssuedEndorsements } from '../../../src/engine/engine.js';
import { createPortableEngine } from '../../../src/engine/portable/engine.js';
import {
  bytes,
  fixed64,
  message,
  optional,
  text,
  uint32,
  type ValueOf,
} from '../../../src/engine/portable/protobuf.js';
import type { Chance } from './chance.js';
import { type Device, NOW } from './device.js';

const Signed = message({ body: optional(1, bytes), signature: optional(2, bytes) });
const ServerBody = message({ keyId: optional(1, uint32), key: optional(2, bytes) });
const SenderBody = message({
  phone: optional(1, text),
  deviceId: optional(2, uint32),
  expiresAt: optional(3, fixed64),
  identityKey: optional(4, bytes),
  signer: optional(5, bytes),
  accountId: optional(6, text),
  accountBytes: optional(7, bytes),
  signerId: optional(8, uint32),
});

type Edit = (body: Bytes) => Bytes;

export const NEXT_MIDNIGHT = Math.ceil(NOW / DAY_MS) * DAY_MS;

/** What a Relay issues, from seeded keys, and with any fault that a test asks for. */
export class Authority {
  readonly trustRoot: Bytes;
  readonly #engine: Engine;
  readonly #rootKey: Bytes;
  readonly #serverKey: Bytes;
  readonly #groupKeys: zk.ServerSecretParams;

  constructor(private readonly chance: Chance) {
    this.#engine = createPortableEngine(chance);
    this.#rootKey = this.#engine.newPrivateKey();
    this.#serverKey = this.#engine.newPrivateKey();
    this.trustRoot = this.#engine.publicKeyOf(this.#rootKey);
    this.#groupKeys = zk.ServerSecretParams.generateWithRandom(chance.bytes(32));
  }

  serverCertificate(keyId = 1, edit: Edit = (body) => body): Bytes {
    return this.#sign(
      this.#rootKey,
      edit(ServerBody.encode({ keyId, key: this.#engine.publicKeyOf(this.#serverKey) })),
    );
  }

  certificate(
    { local, identityKey }: Device,
    fields: ValueOf<typeof SenderBody> = {},
    edit: Edit = (body) => body,
  ): Bytes {
    const { accountId, deviceId } = local;
    const signer = 'signer' in fields ? fields.signer : this.serverCertificate();
    const body = SenderBody.encode({ accountId, deviceId, identityKey, expiresAt: NOW + DAY_MS, signer, ...fields });
    return this.#sign(this.#serverKey, edit(body));
  }

  endorse(members: readonly string[], expiresAt = NEXT_MIDNIGHT): IssuedEndorsements {
    const masterKey = this.chance.bytes(32);
    const cipher = new zk.ClientZkGroupCipher(
      zk.GroupSecretParams.deriveFromMasterKey(new zk.GroupMasterKey(masterKey)),
    );
    const response = zk.GroupSendEndorsementsResponse.issueWithRandom(
      members.map((member) => cipher.encryptServiceId(Aci.fromUuid(member))),
      zk.GroupSendDerivedKeyPair.forExpiration(new Date(expiresAt), this.#groupKeys),
      this.chance.bytes(32),
    ).serialize();
    const publicParams = this.#groupKeys.getPublicParams().serialize();
    return { response, masterKey, publicParams, members, ownAccountId: members[0]!, now: NOW };
  }

  /** Throws unless the token is for exactly these accounts. */
  admit(token: Bytes, accountIds: readonly string[]): void {
    const parsed = new zk.GroupSendFullToken(token);
    const keys = zk.GroupSendDerivedKeyPair.forExpiration(parsed.getExpiration(), this.#groupKeys);
    parsed.verify(
      accountIds.map((accountId) => Aci.fromUuid(accountId)),
      keys,
      new Date(NOW),
    );
  }

  #sign(key: Bytes, body: Bytes): Bytes {
    return Signed.encode({ body, signature: this.#engine.sign(key, body) });
  }
}

/** The envelope that a Relay cuts out of a shared one for an account. */
export function cutFor(shared: Bytes, { local }: Device): Bytes {
  const parsed = new MultiRecipientMessage(shared);
  return parsed.messageForRecipient(parsed.recipientsByServiceIdString()[local.accountId]!);
}
