// The floor: libsignal alone, on one thread, with serialized records in memory. No disk, no network, no SDK.
import { randomBytes, randomUUID } from 'node:crypto';
import * as signal from '@signalapp/libsignal-client';
import { BODY_BYTES, rate } from './measure.js';

const body = randomBytes(BODY_BYTES);
const trustRoot = signal.PrivateKey.generate();
const signer = signal.PrivateKey.generate();
const signerCertificate = signal.ServerCertificate.new(1, signer.getPublicKey(), trustRoot);

/** One end of one conversation, and all of libsignal's stores for it. */
class Party {
  identity = signal.IdentityKeyPair.generate();
  address = signal.ProtocolAddress.new(randomUUID(), 1);
  certificate = signal.SenderCertificate.new(
    this.address.name(),
    null,
    1,
    this.identity.publicKey,
    Date.now() + 864e5,
    signerCertificate,
    signer,
  );
  #ec = signal.PrivateKey.generate();
  #kyber = signal.KEMKeyPair.generate();
  #session;
  #peerKey;

  #signed = (key) => this.identity.privateKey.sign(key.getPublicKey().serialize());

  bundle() {
    const [ec, kyber] = [this.#ec, this.#kyber];
    return signal.PreKeyBundle.new(
      1,
      1,
      null,
      null,
      1,
      ec.getPublicKey(),
      this.#signed(ec),
      this.identity.publicKey,
      1,
      kyber.getPublicKey(),
      this.#signed(kyber),
    );
  }

  getSession = async () => (this.#session ? signal.SessionRecord.deserialize(this.#session) : null);
  saveSession = async (_, record) => void (this.#session = record.serialize());
  getIdentityKeyPair = async () => this.identity;
  getLocalRegistrationId = async () => 1;
  getIdentity = async () => (this.#peerKey ? signal.PublicKey.deserialize(this.#peerKey) : null);
  isTrustedIdentity = async (_, key) => !this.#peerKey || signal.PublicKey.deserialize(this.#peerKey).equals(key);
  saveIdentity = async (_, key) => ((this.#peerKey = key.serialize()), signal.IdentityChange.NewOrUnchanged);
  getSignedPreKey = async () =>
    signal.SignedPreKeyRecord.new(1, 0, this.#ec.getPublicKey(), this.#ec, this.#signed(this.#ec));
  getKyberPreKey = async () => signal.KyberPreKeyRecord.new(1, 0, this.#kyber, this.#signed(this.#kyber));
  markKyberPreKeyUsed = async () => {};

  encrypt = (to) => signal.signalEncrypt(body, to.address, this.address, this, this);
  decrypt = (from, bytes) =>
    signal.signalDecrypt(signal.SignalMessage.deserialize(bytes), from.address, this.address, this, this);

  async seal(to) {
    const content = signal.UnidentifiedSenderMessageContent.new(await this.encrypt(to), this.certificate, 0, null);
    return signal.sealedSenderEncrypt(content, to.address, this);
  }

  async unseal(from, bytes, root) {
    const content = await signal.sealedSenderDecryptToUsmc(bytes, this);
    if (!content.senderCertificate().validate(root, Date.now())) throw new Error('The certificate is not valid');
    return this.decrypt(from, content.contents());
  }
}

const exchange = async (from, to) => to.decrypt(from, (await from.encrypt(to)).serialize());

async function conversation() {
  const [a, b] = [new Party(), new Party()];
  await signal.processPreKeyBundle(b.bundle(), b.address, a.address, a, a);
  const first = signal.PreKeySignalMessage.deserialize((await a.encrypt(b)).serialize());
  await signal.signalDecryptPreKey(first, a.address, b.address, b, b, b, b, b);
  await exchange(b, a);
  return [a, b];
}

async function each(count, step) {
  const results = [];
  const perSecond = await rate(count, async () => {
    for (let index = 0; index < count; index++) results.push(await step(index));
  });
  return { perSecond, results };
}

export async function identifiedFloor(count) {
  const [a, b] = await conversation();
  const encrypted = await each(count, async () => (await a.encrypt(b)).serialize());
  const decrypted = await each(count, (index) => b.decrypt(a, encrypted.results[index]));
  if (!body.equals(decrypted.results.at(-1))) throw new Error('The floor decrypted something else');
  return { encrypt: encrypted.perSecond, decrypt: decrypted.perSecond };
}

export async function sealedFloor(count) {
  const [a, b] = await conversation();
  const root = trustRoot.getPublicKey();
  const { results } = await each(count, () => a.seal(b));
  return (await each(count, (index) => b.unseal(a, results[index], root))).perSecond;
}

/** Milliseconds to encrypt and decrypt one message, when each turns the ratchet. */
export async function pingPongFloorMs(count) {
  const [a, b] = await conversation();
  return 1000 / (await each(count, (index) => (index % 2 ? exchange(b, a) : exchange(a, b)))).perSecond;
}
