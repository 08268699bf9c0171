export * from './mailbox.js';
export { hostedMailbox } from '../transport/hosted-mailbox-node.js';
