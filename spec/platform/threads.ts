import { setTimeout as sleep } from 'node:timers/promises';
import { libsignal } from '../../src/engine/libsignal/libsignal.js';
import { threadedEngine } from '../../src/platform/node/threaded-engine.js';
import { accountIdOf } from '../../src/wire/account-name.js';

export const moduleOf = (source: string) => new URL(`data:text/javascript,${encodeURIComponent(source)}`);

const SCRIPT = new URL('../../dist/crypto-thread.js', import.meta.url);

const device = (name) => ({
  ...{ accountId: accountIdOf(name), deviceId: 1, registrationId: 1 },
  identityPrivateKey: libsignal.newPrivateKey(),
});
const [alice, bob] = [device('alice'), device('bob')];
const signedKey = libsignal.newPreKey(bob.identityPrivateKey, 1, true);
const identityKey = libsignal.publicKeyOf(bob.identityPrivateKey);
const bundle = { identityKey, registrationId: 1, signedKey: libsignal.publicPreKey(signedKey) };
const record = await libsignal.startSession({ local: alice, peer: bob }, bundle, Date.now());

export const numbers = (count) => Array.from({ length: count }, (_, index) => index % 256);

/** Messages that each hold their number. */
export async function ciphertextsOf(count: number) {
  const plaintexts = numbers(count).map((number) => Uint8Array.of(number));
  const session = { local: alice, peer: bob, record };
  return [...(await libsignal.encrypt(session, identityKey, plaintexts, Date.now())).ciphertexts];
}

/** libsignal on threads. It counts the threads that it starts, and the messages that it decrypts without one. */
export function threaded(script = SCRIPT) {
  const counts = { starts: 0, here: 0 };
  const counting = {
    ...libsignal,
    decrypt: (...args) => ((counts.here += args[1].length), (libsignal as any).decrypt(...args)),
  };
  const engine = threadedEngine(counting, () => (counts.starts++, script));

  async function decrypt(ciphertexts) {
    const { results } = await engine.decrypt({ local: bob, peer: alice }, ciphertexts, [signedKey]);
    return results.map((result) => (typeof result === 'string' ? result : result.plaintext[0]));
  }

  /** Polls until a thread has answered. */
  async function untilReady() {
    const ciphertexts = await ciphertextsOf(16);
    do {
      counts.here = 0;
      await sleep(10);
      await decrypt(ciphertexts);
    } while (counts.here > 0);
  }
  return { counts, decrypt, untilReady };
}
