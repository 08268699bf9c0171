export { type ErrorCode, SealstreamError } from '../core/errors.js';
export {
  type ConnectionState,
  DEFERRED,
  type MailboxDiagnostics,
  type MailboxEvent,
  type MailboxFaultKind,
  type MailboxOptions,
  type MailboxSocketEvent,
  type MailboxTransport,
  type MailboxWait,
} from '../mailbox/contract.js';
export { subscribeMailbox } from '../mailbox/subscribe-mailbox.js';
export { hostedMailbox, type HostedMailboxOptions } from '../transport/hosted-mailbox.js';
export type { WebSocketConstructor } from '../transport/web-network.js';
export type { ClientFrame, RelayFrame } from '../wire/frames.js';
export type {
  Acknowledgment,
  AcknowledgmentResult,
  DeviceAddress,
  FailedEntry,
  MailboxMessage,
  MailboxPage,
  RelayReceipt,
} from '../wire/mailbox.js';
