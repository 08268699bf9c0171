import { SealstreamError } from '../core/errors.js';
import { type Feature, FEATURES } from '../wire/connection.js';
import type { AnonymousCall, RelayCalls } from './relay-server.js';

/** Rejects with `UNSUPPORTED` unless the relay lists the feature, and like any other call if it cannot be asked. */
export async function requireFeature(
  relay: Pick<RelayCalls, 'features'>,
  feature: Feature,
  call: AnonymousCall,
): Promise<void> {
  if ((await relay.features?.(call))?.includes(feature)) return;
  throw new SealstreamError('UNSUPPORTED', `The relay does not offer ${FEATURES[feature]} (the feature "${feature}")`);
}
