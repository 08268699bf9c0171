import type { IncomingMessage } from 'node:http';
import { BlockList, isIP } from 'node:net';
import { invalidArgument } from '../../core/errors.js';
import { plainAddress } from '../addresses.js';

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function rangesOf(proxies: readonly string[]): BlockList {
  const ranges = new BlockList();
  for (const proxy of proxies) {
    const [address = '', bits] = proxy.split('/');
    try {
      if (bits === undefined) ranges.addAddress(address, familyOf(address));
      else ranges.addSubnet(address, /^\d+$/.test(bits) ? Number(bits) : NaN, familyOf(address));
    } catch {
      throw invalidArgument(`The trusted proxy "${proxy}" is not an IP address or a CIDR range`);
    }
  }
  return ranges;
}

/** Some proxies add the port. */
const withoutPort = (hop: string): string => hop.trim().replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, '$1$2');

/** Finds who is calling: the nearest hop that is not a trusted proxy. Anything further off is its own claim. */
export function callerAddress(proxies: readonly string[]): (request: IncomingMessage) => string {
  const trusted = rangesOf(proxies);
  return ({ socket, headers }) => {
    let address = plainAddress(socket.remoteAddress ?? 'unknown');
    const hops = proxies.length > 0 ? (headers['x-forwarded-for']?.toString().split(',') ?? []) : [];
    while (hops.length > 0 && isIP(address) && trusted.check(address, familyOf(address))) {
      const hop = plainAddress(withoutPort(hops.pop() ?? ''));
      address = isIP(hop) ? hop : 'unknown';
    }
    return address;
  };
}
