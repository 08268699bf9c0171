export type * from '../client/api.js';
export type { Hooks } from '../client/options.js';
export { type ErrorCode, SealstreamError } from '../core/errors.js';
export type { Logger } from '../core/logger.js';
export type { ConnectionState } from '../mailbox/contract.js';
export { type BrowserClientOptions, createClient } from '../platform/browser/page/create-client.js';
export { browserStore, deleteBrowserStore, memoryStore } from '../platform/browser/page/stores.js';
export type { Store } from '../store/store.js';
