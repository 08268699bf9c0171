import {
  bytes,
  defaulted,
  message,
  oneOf,
  optional,
  repeated,
  required,
  uint32,
  uint64,
  type ValueOf,
} from '../protobuf.js';

// The stored state of the post-quantum ratchet. The names of ML-KEM's parts are explained in split-kem.ts.

/** Sends some data in chunks. Each list has an element for each word of a chunk, and one of the two is empty. */
const Encoder = message({ next: defaulted(1, uint32), data: repeated(2, bytes), polynomials: repeated(3, bytes) });

/** Collects chunks. `points` has an element for each word of a chunk: pairs of a chunk's number and that word. */
const Decoder = message({ words: defaulted(1, uint32), chunkWords: defaulted(2, uint32), points: repeated(3, bytes) });

const Authenticator = message({ rootKey: defaulted(1, bytes), macKey: defaulted(2, bytes) });

const epochAndAuth = { epoch: defaulted(1, uint64), auth: required(2, Authenticator) };
const Core = message(epochAndAuth);
const WithKeyPair = message({ ...epochAndAuth, ek: defaulted(3, bytes), dk: defaulted(4, bytes) });
const WithDk = message({ ...epochAndAuth, dk: defaulted(3, bytes) });
const WithDkAndCt1 = message({ ...epochAndAuth, dk: defaulted(3, bytes), ct1: defaulted(4, bytes) });
const WithHeader = message({ ...epochAndAuth, header: defaulted(3, bytes) });
const AwaitingEk = message({
  ...epochAndAuth,
  header: defaulted(3, bytes),
  noise: defaulted(4, bytes),
  ct1: defaulted(5, bytes),
});
const WithEk = message({
  ...epochAndAuth,
  noise: defaulted(3, bytes),
  ek: defaulted(4, bytes),
  ct1: defaulted(5, bytes),
});

const encoder = required(2, Encoder);

/** In an epoch, one side passes through the first five states, and the other through the last six. */
const exchange = oneOf({
  noKeyPair: [1, message({ core: required(1, Core) })],
  sendingHeader: [2, message({ core: required(1, WithKeyPair), encoder })],
  collectingCt1: [3, message({ core: required(1, WithDk), encoder, decoder: required(3, Decoder) })],
  hasCt1: [4, message({ core: required(1, WithDkAndCt1), encoder })],
  collectingCt2: [5, message({ core: required(1, WithDkAndCt1), decoder: required(3, Decoder) })],
  collectingHeader: [6, message({ core: required(1, Core), decoder: required(2, Decoder) })],
  hasHeader: [7, message({ core: required(1, WithHeader), decoder: required(2, Decoder) })],
  sendingCt1: [8, message({ core: required(1, AwaitingEk), encoder, decoder: required(3, Decoder) })],
  hasEk: [9, message({ core: required(1, WithEk), encoder })],
  collectingEk: [10, message({ core: required(1, AwaitingEk), decoder: required(2, Decoder) })],
  sendingCt2: [11, message({ core: required(1, Core), encoder })],
});

/** Zero stands for the usual limit. */
const Limits = message({ maxJump: defaulted(1, uint32), maxSkipped: defaulted(2, uint32) });

/** `skipped` holds, for each key, its index in 4 bytes and then the key. */
const Chain = message({ counter: defaulted(1, uint32), key: defaulted(2, bytes), skipped: defaulted(3, bytes) });

const Chains = message({
  direction: defaulted(1, uint32),
  newestEpoch: defaulted(2, uint64),
  /** Oldest first. */
  epochs: repeated(3, message({ sending: required(1, Chain), receiving: required(2, Chain) })),
  rootKey: defaulted(4, bytes),
  sendingEpoch: defaulted(5, uint64),
  limits: required(6, Limits),
});

const Start = message({
  key: defaulted(1, bytes),
  direction: defaulted(2, uint32),
  minimumVersion: defaulted(3, uint32),
  limits: required(4, Limits),
});

export const Spqr = message({
  /** Kept until the peer has shown that it speaks this version. */
  start: optional(1, Start),
  /** Made when the first message is sent or received. */
  chains: optional(2, Chains),
  exchange: required(3, message({ state: exchange })),
});

export type Encoder = ValueOf<typeof Encoder>;
export type Decoder = ValueOf<typeof Decoder>;
export type Authenticator = ValueOf<typeof Authenticator>;
export type Core = ValueOf<typeof Core>;
export type Exchange = ValueOf<typeof exchange>;
export type Chain = ValueOf<typeof Chain>;
export type Chains = ValueOf<typeof Chains>;
export type Start = ValueOf<typeof Start>;
export type Spqr = ValueOf<typeof Spqr>;
