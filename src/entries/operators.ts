export { batchWhenQuiet } from '../operators/batch-when-quiet.js';
export { boundedQueue, type QueueView } from '../operators/bounded-queue.js';
export { deadline } from '../operators/deadline.js';
export { type BackoffOptions, retryWithBackoff } from '../operators/retry-with-backoff.js';
export { singleFlight } from '../operators/single-flight.js';
export { slots } from '../operators/slots.js';
