import type { MailboxTransport } from '../../mailbox/contract.js';
import { type HostedMailboxOptions, hostedMailboxOver } from '../../transport/hosted-mailbox.js';
import { nodeNetwork } from './network.js';

/** The transport to a device's mailbox on a Sealstream Relay. It makes no request until it is subscribed to. */
export function hostedMailbox(options: HostedMailboxOptions): MailboxTransport {
  return hostedMailboxOver(options, nodeNetwork());
}
