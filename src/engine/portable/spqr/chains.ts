import { type Bytes, toUtf8, viewOf } from '../../../core/bytes.js';
import { MAX_JUMP, MAX_SKIPPED_KEYS, MAX_UNTRIMMED_KEYS } from '../limits.js';
import { bigEndian, concat, derive, piecesOf, zeros } from '../primitives.js';
import { check, present } from '../refusal.js';
import type { Chain, Chains, Start } from './record.js';

// The secret of each epoch starts a hash chain in each direction, and a chain gives one key for each message.

// The two spaces are libsignal's.
const START = 'Signal PQ Ratchet V1 Chain  Start';
const ADD_EPOCH = 'Signal PQ Ratchet V1 Chain Add Epoch';
const NEXT = toUtf8('Signal PQ Ratchet V1 Chain Next');
const INDEX_BYTES = 4;
const ENTRY_BYTES = INDEX_BYTES + 32;

type Epoch = Chains['epochs'][number];

function deriveEpoch(direction: number, from: Parameters<typeof derive>[0]): { rootKey: Bytes; epoch: Epoch } {
  const [rootKey, first, second] = derive(from, 32, 32, 32);
  const [sending, receiving] = direction === 0 ? [first, second] : [second, first];
  const chainOf = (key: Bytes): Chain => ({ counter: 0, key, skipped: zeros(0) });
  return { rootKey, epoch: { sending: chainOf(sending), receiving: chainOf(receiving) } };
}

export function startChains({ key, direction, limits }: Start): Chains {
  const { rootKey, epoch } = deriveEpoch(direction, { secret: key, info: START });
  return { direction, newestEpoch: 0, epochs: [epoch], rootKey, sendingEpoch: 0, limits };
}

export function addEpoch(chains: Chains, secret: Bytes): Chains {
  const { rootKey, epoch } = deriveEpoch(chains.direction, { salt: chains.rootKey, secret, info: ADD_EPOCH });
  return { ...chains, rootKey, newestEpoch: chains.newestEpoch + 1, epochs: [...chains.epochs, epoch] };
}

function step(chain: Chain): { chain: Chain; key: Bytes } {
  const counter = chain.counter + 1;
  const [next, key] = derive({ secret: chain.key, info: concat(bigEndian(counter, INDEX_BYTES), NEXT) }, 32, 32);
  return { chain: { ...chain, counter, key: next }, key };
}

const positionOf = (chains: Chains, epoch: number): number => chains.epochs.length - 1 - (chains.newestEpoch - epoch);

/** The epoch before stays for late messages, without its sending key. Older ones are deleted. */
function beginSending(chains: Chains, epoch: number): Chains {
  const position = positionOf(chains, epoch);
  const epochs = chains.epochs
    .map((one, i) => (i < position ? { ...one, sending: { ...one.sending, key: zeros(0) } } : one))
    .slice(Math.max(position - 1, 0));
  return { ...chains, epochs, sendingEpoch: epoch };
}

export function sendingKey(before: Chains, epoch: number): { chains: Chains; index: number; key: Bytes } {
  const chains = epoch === before.sendingEpoch ? before : beginSending(before, epoch);
  const position = positionOf(chains, epoch);
  const current = present(chains.epochs[position]);
  const { chain: sending, key } = step(current.sending);
  const epochs = chains.epochs.with(position, { ...current, sending });
  return { chains: { ...chains, epochs }, index: sending.counter, key };
}

const indexOf = (entry: Bytes): number => viewOf(entry).getUint32(0);

/** The last entry takes the place of the removed one, as in libsignal's records. */
function removeAt(entries: Bytes[], position: number): void {
  const last = present(entries.pop());
  if (position < entries.length) entries[position] = last;
}

function takeSkipped(chain: Chain, index: number): { chain: Chain; key: Bytes } {
  check(index + MAX_SKIPPED_KEYS >= chain.counter, 'A post-quantum key is too old');
  const entries = piecesOf(chain.skipped, ENTRY_BYTES);
  const position = entries.findIndex((entry) => indexOf(entry) === index);
  const key = present(entries[position], 'A post-quantum key').subarray(INDEX_BYTES);
  removeAt(entries, position);
  return { chain: { ...chain, skipped: concat(...entries) }, key };
}

/** Steps until `index` is next. */
function skipTo(from: Chain, index: number): Chain {
  if (index === from.counter + 1) return from;
  const entries = index > from.counter + MAX_SKIPPED_KEYS ? [] : piecesOf(from.skipped, ENTRY_BYTES);
  let chain = from;
  while (chain.counter < index - 1) {
    const stepped = step(chain);
    chain = stepped.chain;
    if (chain.counter + MAX_SKIPPED_KEYS >= index)
      entries.push(concat(bigEndian(chain.counter, INDEX_BYTES), stepped.key));
  }
  if (entries.length > MAX_UNTRIMMED_KEYS) removeBelow(entries, chain.counter - MAX_SKIPPED_KEYS);
  return { ...chain, skipped: concat(...entries) };
}

function removeBelow(entries: Bytes[], oldest: number): void {
  let position = 0;
  while (position < entries.length) {
    if (indexOf(present(entries[position])) < oldest) removeAt(entries, position);
    else position++;
  }
}

export function receivingKey(chains: Chains, epoch: number, index: number): { chains: Chains; key: Bytes } {
  const position = positionOf(chains, epoch);
  const current = present(chains.epochs[position], 'The epoch of a message');
  const from = current.receiving;
  check(index - from.counter <= (chains.limits.maxJump || MAX_JUMP), 'A post-quantum key is too far ahead');
  const { chain: receiving, key } = index <= from.counter ? takeSkipped(from, index) : step(skipTo(from, index));
  return { chains: { ...chains, epochs: chains.epochs.with(position, { ...current, receiving }) }, key };
}
