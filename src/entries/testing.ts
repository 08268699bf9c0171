export type { RelaySettings } from '../relay/settings.js';
export { decryptedEnvelope, message, messages, page, receipt, receipts } from '../testing/builders.js';
export type { Duration } from '../testing/duration.js';
export { inVirtualTime, type VirtualTime } from '../testing/in-virtual-time.js';
export { inWorld } from '../testing/in-world.js';
export type { Timeline } from '../testing/marbles.js';
export type { VirtualTimeOptions } from '../testing/run.js';
export type { RelayScript, ScriptedRelay } from '../testing/scripted/script.js';
export type { Interceptor, Traffic, World, WorldOptions } from '../testing/world/api.js';
