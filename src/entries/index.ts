export type * from '../client/api.js';
export { createClient } from '../client/open-client.js';
export type { ClientOptions, Hooks } from '../client/options.js';
export { type HostedRelayWakeResult, pullHostedRelayAfterWake } from '../client/wake.js';
export { type ErrorCode, SealstreamError } from '../core/errors.js';
export type { Logger } from '../core/logger.js';
export type { ConnectionState } from '../mailbox/contract.js';
export { memoryStore, sqliteStore, type Store } from '../store/store.js';
export type { SignalProtocolRelayServer } from '../transport/relay-server.js';
