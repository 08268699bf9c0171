export { type ErrorCode, SealstreamError } from '../core/errors.js';
export type { Logger } from '../core/logger.js';
export type { RelayAccounts } from '../relay/contract.js';
export type { ManagedRelay, Relay, RelayOptions, S3Bucket } from '../relay/server/options.js';
export { startRelay } from '../relay/server/start-relay.js';
export type { JwtRegistration, RelayLimits, RelaySettings, WakeWebhook } from '../relay/settings.js';
export { accountIdOf } from '../relay/wake/account-id.js';
