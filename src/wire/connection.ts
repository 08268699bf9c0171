import * as t from 'io-ts';
import { type Codec, integer, list, shape, text } from './codec.js';

/**
 * What a relay may offer beyond the first release, each with the words for it in an error. A relay ignores the fields
 * that it does not know and answers success, so a client must ask before it relies on one.
 */
export const FEATURES = {
  'deliver-within': 'deliverWithinMs',
  attachments: 'attachments',
  presence: 'presence',
  'device-names': 'device names',
  'account-deletion': 'deleting an account',
} as const;

export type Feature = keyof typeof FEATURES;

/** The answer to the connection lookup. */
export interface Connection {
  readonly protocolVersion: number;
  readonly endpoint?: string;
  readonly features?: readonly string[];
}

/** Unknown names pass, since a later Relay has more. */
export const featureList = list(text(1, 64), 0, 256);

export const connection: Codec<Connection> = shape(
  { protocolVersion: integer(1) },
  { endpoint: t.string, features: featureList },
);

/** Tells any web page whether the Relay lists its origin. The HTTP server answers it, not the Relay's core. */
export const ORIGIN_PATH = '/v1/origin';
export const originVerdict: Codec<{ readonly allowed: boolean }> = t.type({ allowed: t.boolean });
