import { type Bytes, fromUtf8, toUtf8 } from '../../../src/core/bytes.js';
import type { Engine, SenderKey } from '../../../src/engine/engine.js';
import type { ChainKey } from '../../../src/engine/portable/hash-chain.js';
import { SenderKeyRecord } from '../../../src/engine/portable/sender-keys.js';
import { both, ENGINES, expectSame } from './both.js';
import { seeded } from './chance.js';

const chance = seeded('group');
const NO_KEY: SenderKey = { sender: { accountId: chance.uuid(), deviceId: 1 }, distributionId: chance.uuid() };

export class GroupSender {
  private constructor(
    private readonly engine: Engine,
    public key: SenderKey,
  ) {}

  static async create(engine = ENGINES.portable): Promise<GroupSender> {
    return new GroupSender(engine, { ...NO_KEY, record: (await engine.shareSenderKey(NO_KEY)).record });
  }

  async share(): Promise<Bytes> {
    return (await both('shareSenderKey', this.key)).distribution;
  }

  /** The engines must agree on everything but the signature, which is random. */
  async send(text: string): Promise<Bytes> {
    const other = this.engine === ENGINES.portable ? ENGINES.libsignal : ENGINES.portable;
    const ours = await this.engine.groupEncrypt(this.key, toUtf8(text));
    const theirs = await other.groupEncrypt(this.key, toUtf8(text));
    theirs.ciphertext.bytes.set(ours.ciphertext.bytes.subarray(-64), theirs.ciphertext.bytes.length - 64);
    expectSame(ours, theirs);
    this.key = { ...this.key, record: ours.record };
    return ours.ciphertext.bytes;
  }

  moveChain(move: (from: ChainKey) => ChainKey): void {
    const state = SenderKeyRecord.decode(this.key.record!).states[0]!;
    const record = SenderKeyRecord.encode({ states: [{ ...state, chainKey: move(state.chainKey!) }] });
    this.key = { ...this.key, record };
  }
}

export class GroupMember {
  key = NO_KEY;

  async join(distribution: Bytes): Promise<void> {
    this.key = { ...this.key, record: await both('receiveSenderKey', this.key, distribution) };
  }

  async receive(...messages: Bytes[]): Promise<(string | undefined)[]> {
    const texts = [];
    for (const message of messages) {
      const decrypted = await both('groupDecrypt', this.key, message);
      if (decrypted) this.key = { ...this.key, record: decrypted.record };
      texts.push(decrypted && fromUtf8(decrypted.plaintext));
    }
    return texts;
  }
}
