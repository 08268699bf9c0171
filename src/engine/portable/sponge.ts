import { ristretto255, ristretto255_hasher } from '@noble/curves/ed25519.js';
import { bytesToNumberLE } from '@noble/curves/utils.js';
import { type Bytes, toUtf8 } from '../../core/bytes.js';
import { bigEndian, byte, concat, mac, zeros } from './primitives.js';
import { present } from './refusal.js';

export type Point = typeof ristretto255.Point.BASE;

/** The hash from which libsignal's zero-knowledge proofs draw bytes, scalars and points. It is built on HMAC. */
export class Sponge {
  #state = zeros(32);

  constructor(label: string) {
    this.absorb(toUtf8(label));
  }

  absorb(...parts: Bytes[]): this {
    this.#state = mac(this.#state, ...parts, byte(0));
    return this;
  }

  bytes(length: number): Bytes {
    const blocks = Array.from({ length: Math.ceil(length / 32) }, (_, i) => mac(this.#state, bigEndian(i, 8), byte(1)));
    this.#state = mac(this.#state, bigEndian(length, 8), byte(2));
    return concat(...blocks).subarray(0, length);
  }

  scalar(): bigint {
    return ristretto255.Point.Fn.create(bytesToNumberLE(this.bytes(64)));
  }

  point(): Point {
    return present(ristretto255_hasher.deriveToCurve?.(this.bytes(64)));
  }
}
