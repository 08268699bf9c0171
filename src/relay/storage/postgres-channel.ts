import { createCipheriv, createDecipheriv, createHmac, randomUUID } from 'node:crypto';
import type { RelayEvent } from './port.js';
import type { DeriveKey } from './root-secret.js';

/** A NOTIFY carries under 8,000 bytes. */
const PIECE_LENGTH = 7900;
const CIPHER = 'aes-256-gcm';
const TAG_BYTES = 16;
/** Each transaction has a key of its own, so the nonce can be fixed. */
const NONCE = Buffer.alloc(12);

/**
 * How one Relay's nodes tell each other of events. A NOTIFY channel belongs to the whole database, and any role may use
 * it. So the name is secret, and the payloads are encrypted too, since a name shows in logs and statistics.
 */
export interface Channel {
  readonly name: string;
  /** A transaction's events as NOTIFY payloads, `id piecesLeft ciphertext`. */
  payloadsOf(events: readonly RelayEvent[]): string[];
  /** Gives a function to call with each payload. It gives the events that this completes, and ignores a stranger's. */
  reader(): (payload: string) => readonly RelayEvent[];
}

/** The schema counts, since a copy of a Relay in a second schema has the same secret. */
export function channelOf(derive: DeriveKey, schema: string): Channel {
  const channelKey = derive(`events ${schema}`);
  const keyOf = (id: string): Buffer => createHmac('sha256', channelKey).update(id).digest();

  function encrypt(id: string, events: readonly RelayEvent[]): string {
    const cipher = createCipheriv(CIPHER, keyOf(id), NONCE);
    return Buffer.concat([cipher.update(JSON.stringify(events)), cipher.final(), cipher.getAuthTag()]).toString(
      'base64',
    );
  }

  function decrypt(id: string, ciphertext: string): readonly RelayEvent[] {
    try {
      const bytes = Buffer.from(ciphertext, 'base64');
      const decipher = createDecipheriv(CIPHER, keyOf(id), NONCE, { authTagLength: TAG_BYTES });
      decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      const json = Buffer.concat([decipher.update(bytes.subarray(0, -TAG_BYTES)), decipher.final()]);
      return JSON.parse(json.toString()) as RelayEvent[];
    } catch {
      return [];
    }
  }

  return {
    name: `sealstream_${Buffer.from(derive(`channel ${schema}`)).toString('hex', 0, 16)}`,
    payloadsOf(events) {
      const id = randomUUID();
      const ciphertext = encrypt(id, events);
      const count = Math.ceil(ciphertext.length / PIECE_LENGTH);
      const piece = (index: number): string => ciphertext.slice(index * PIECE_LENGTH, (index + 1) * PIECE_LENGTH);
      return Array.from({ length: count }, (_, index) => `${id} ${count - 1 - index} ${piece(index)}`);
    },
    reader() {
      // PostgreSQL delivers the payloads of one transaction in a row and in order.
      let partial = { id: '', ciphertext: '' };
      return (payload) => {
        const [id = '', piecesLeft, piece = ''] = payload.split(' ');
        const ciphertext = (id === partial.id ? partial.ciphertext : '') + piece;
        const isWhole = piecesLeft === '0';
        partial = { id, ciphertext: isWhole ? '' : ciphertext };
        return isWhole ? decrypt(id, ciphertext) : [];
      };
    },
  };
}
