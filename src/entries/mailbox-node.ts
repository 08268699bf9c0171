export * from './mailbox.js';
export { hostedMailbox } from '../platform/node/hosted-mailbox.js';
