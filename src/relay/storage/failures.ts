import { SealstreamError } from '../../core/errors.js';

export function unavailable(cause?: unknown): SealstreamError {
  return new SealstreamError('RELAY_UNAVAILABLE', 'The Relay cannot use its database', { cause, retryable: true });
}

export function uncertain(cause: unknown): SealstreamError {
  const message = 'The Relay cannot tell whether its database kept the request';
  return new SealstreamError('DELIVERY_UNCERTAIN', message, { cause, retryable: true });
}

/** What may be logged of an error. A driver's other fields can quote rows. */
export function reasonOf(error: unknown): string {
  if (error instanceof AggregateError) return reasonOf(error.errors[0]);
  if (!(error instanceof Error)) return 'unknown';
  return error.cause === undefined ? error.message : `${error.message}: ${reasonOf(error.cause)}`;
}
