import type { IncomingMessage } from 'node:http';
import { SealstreamError } from '../../core/errors.js';
import { isLoopback } from '../addresses.js';
import { isLocalHost, type ServerOptions } from './options.js';

const FORWARDING_HEADER = /^(forwarded|via|x-forwarded-.*|x-original-.*|(.*-)?(real|client|connecting)-ip)$/;

const wasForwarded = ({ headers }: IncomingMessage): boolean =>
  Object.keys(headers).some((name) => FORWARDING_HEADER.test(name));

function namesLocalHost({ headers: { host = 'localhost' } }: IncomingMessage): boolean {
  const withoutPort = host.toLowerCase().replace(/:\d+$/, '');
  return isLocalHost(withoutPort.replace(/^\[(.*)\]$/, '$1'));
}

/** A forwarded request only seems to come from loopback. nginx adds no header by default, but speaks HTTP/1.0. */
export const isDirectFromLoopback = (request: IncomingMessage): boolean =>
  isLoopback(request.socket.remoteAddress ?? '') && !wasForwarded(request) && request.httpVersion !== '1.0';

/**
 * A web page can point a name of its own at 127.0.0.1, and a proxy or a tunnel forwards the public's requests. Neither
 * may reach a Relay whose registration is open only because it is local.
 */
export function refusalOfOutsider(
  { registration }: ServerOptions,
  request: IncomingMessage,
): SealstreamError | undefined {
  if (registration !== undefined || (namesLocalHost(request) && !wasForwarded(request))) return undefined;
  return new SealstreamError(
    'INVALID_REQUEST',
    'This Relay answers only direct requests to a loopback address, until its operator chooses who may register: ' +
      'see --open-registration and the JWT flags',
  );
}
