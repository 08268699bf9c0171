import { deepStrictEqual } from 'node:assert';
import type { Bytes } from '../../../src/core/bytes.js';
import type { Engine } from '../../../src/engine/engine.js';
import { libsignal } from '../../../src/engine/libsignal/libsignal.js';
import { createPortableEngine, portable } from '../../../src/engine/portable/engine.js';
import { SessionRecord, type State } from '../../../src/engine/portable/session-record.js';

export const ENGINES = { libsignal, portable };

/** Bytes become hex and undefined properties go, so that results compare as data, and differences can be read. */
export function plain(value: unknown): unknown {
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.length).toString('hex');
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).filter(([, inner]) => inner !== undefined);
  return Object.fromEntries(entries.map(([name, inner]) => [name, plain(inner)]));
}

export const expectSame = (actual: unknown, expected: unknown): void => deepStrictEqual(plain(actual), plain(expected));

export const stateOf = (record: Bytes | undefined): State => SessionRecord.decode(record!).current!;

type Method = (...args: any[]) => any;
type Call = <Name extends keyof Engine>(
  name: Name,
  ...args: Parameters<Engine[Name]>
) => Promise<Awaited<ReturnType<Engine[Name]>>>;

/** Calls both engines, demands the same result, and gives it. For calls that draw no randomness. */
export const both: Call = async (name, ...args) => {
  const expected = await (libsignal[name] as Method)(...args);
  expectSame(await (portable[name] as Method)(...args), expected);
  return expected;
};

/** The portable engine, drawing what libsignal drew. libsignal cannot be seeded, but its records show what it chose. */
function replaying(drawn: Bytes[]): Engine {
  // A draw that libsignal did not make must succeed. If it threw, a message that was wrongly taken would look refused.
  const next = (length: number): Bytes => drawn.shift() ?? new Uint8Array(length).fill(1);
  return createPortableEngine({
    bytes: next,
    kemKeyPair: (secretKey = next(2400)) => ({ secretKey, publicKey: secretKey.subarray(1152, 2336) }),
  });
}

export const bothEncrypt: Engine['encrypt'] = async (...args) => {
  const before = plain(args);
  const expected = await libsignal.encrypt(...args);
  const { core } = stateOf(expected.record).spqr!.value().exchange.state.value;
  const drawn = 'dk' in core ? [core.dk] : 'noise' in core ? [core.noise.subarray(-32)] : [];
  expectSame(await replaying(drawn).encrypt(...args), expected);
  deepStrictEqual(plain(args), before, 'An argument was changed');
  return expected;
};

/** libsignal takes the messages one by one, to show each ratchet key that it makes. The portable engine takes the batch. */
export const bothDecrypt: Engine['decrypt'] = async (...args) => {
  const [session, ciphertexts, preKeys] = args;
  const before = plain(args);
  const drawn: Bytes[] = [];
  const results = [];
  let record: Bytes | undefined;
  for (const ciphertext of ciphertexts) {
    const from = record ?? session.record;
    const step = await libsignal.decrypt({ ...session, record: from }, [ciphertext], preKeys);
    const key = step.record && stateOf(step.record).sending!.ratchetPrivateKey;
    if (key && !Buffer.from(from ?? []).includes(Buffer.from(key))) drawn.push(key);
    results.push(...step.results);
    record = step.record ?? record;
  }
  expectSame(await replaying(drawn).decrypt(...args), { record, results });
  deepStrictEqual(plain(args), before, 'An argument was changed');
  return { record, results };
};
