import { expect } from 'chai';
import { type Bytes, fromUtf8, toUtf8 } from '../../../src/core/bytes.js';
import type { Ciphertext, Engine, LocalDevice, PreKeyBundle, Session } from '../../../src/engine/engine.js';
import { createPortableEngine } from '../../../src/engine/portable/engine.js';
import { SessionRecord, type State } from '../../../src/engine/portable/session-record.js';
import { Spqr } from '../../../src/engine/portable/spqr/record.js';
import { embed } from '../../../src/engine/portable/protobuf.js';
import { bothDecrypt, bothEncrypt, stateOf } from './both.js';
import { type Chance, seeded } from './chance.js';

export const NOW = Date.UTC(2027, 0, 15, 12);

export type Cipher = Pick<Engine, 'encrypt' | 'decrypt'>;

/** One end of a conversation. Unless it is given another `cipher`, each step runs on both engines, which must agree. */
export class Device {
  readonly local: LocalDevice;
  readonly identityKey: Bytes;
  readonly preKeys;
  peer!: Device;
  record?: Bytes;
  cipher: Cipher = { encrypt: bothEncrypt, decrypt: bothDecrypt };

  constructor(
    chance: Chance,
    readonly engine: Engine = createPortableEngine(chance),
    local: Partial<LocalDevice> = {},
  ) {
    this.local = {
      accountId: chance.uuid(),
      deviceId: 1 + chance.below(127),
      registrationId: 1 + chance.below(0x3fff),
      identityPrivateKey: engine.newPrivateKey(),
      ...local,
    };
    const { identityPrivateKey } = this.local;
    this.identityKey = engine.publicKeyOf(identityPrivateKey);
    // Zero is the id that a stored record leaves out, and the other needs all 32 bits.
    this.preKeys = [
      engine.newPreKey(identityPrivateKey, 2 ** 32 - 1, true),
      engine.newPreKey(identityPrivateKey, 0, false),
    ];
  }

  get session(): Session {
    return { local: this.local, peer: this.peer.local, record: this.record };
  }

  get state(): State {
    return stateOf(this.record);
  }

  get spqr(): Spqr {
    return this.state.spqr!.value();
  }

  bundle(withOneTimeKey = true): PreKeyBundle {
    const [signedKey, oneTimeKey] = this.preKeys.map((key) => this.engine.publicPreKey(key));
    const { identityKey, local } = this;
    return {
      identityKey,
      registrationId: local.registrationId,
      signedKey: signedKey!,
      ...(withOneTimeKey && { oneTimeKey }),
    };
  }

  async start(withOneTimeKey = true): Promise<void> {
    this.record = await this.engine.startSession(this.session, this.peer.bundle(withOneTimeKey), NOW);
  }

  async sendAll(texts: readonly string[]): Promise<readonly Ciphertext[]> {
    const { record, ciphertexts } = await this.cipher.encrypt(
      this.session,
      this.peer.identityKey,
      texts.map(toUtf8),
      NOW,
    );
    this.record = record;
    return ciphertexts;
  }

  async send(text = 'hello'): Promise<Ciphertext> {
    return (await this.sendAll([text]))[0]!;
  }

  /** For each ciphertext, its text or the verdict. */
  async receive(...ciphertexts: readonly Ciphertext[]): Promise<string[]> {
    const { record, results } = await this.cipher.decrypt(this.session, ciphertexts, this.preKeys);
    this.record = record ?? this.record;
    return results.map((result) => (typeof result === 'string' ? result : fromUtf8(result.plaintext)));
  }

  /** Sends a message that the peer must decrypt. */
  async tell(): Promise<void> {
    expect(await this.peer.receive(await this.send('told'))).to.eql(['told']);
  }

  editState(change: Partial<State>): void {
    this.record = SessionRecord.encode({
      ...SessionRecord.decode(this.record!),
      current: { ...this.state, ...change },
    });
  }

  editSpqr(change: Partial<Spqr>): void {
    this.editState({ spqr: embed(Spqr, { ...this.spqr, ...change }) });
  }
}

export function introduce(a: Device, b: Device): [Device, Device] {
  [a.peer, b.peer] = [b, a];
  return [a, b];
}

export function strangers(seed: string | number): [Device, Device] {
  const chance = seeded(seed);
  return introduce(new Device(chance), new Device(chance));
}

/** The first device started the session, and has had an answer. */
export async function connected(seed: string | number, [a, b] = strangers(seed)): Promise<[Device, Device]> {
  await a.start();
  await a.tell();
  await b.tell();
  return [a, b];
}
