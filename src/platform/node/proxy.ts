import { invalidArgument } from '../../core/errors.js';

const LOOPBACK = /^((.+\.)?localhost\.?|127(\.\d+){3}|::1|::ffff:7f[\da-f]{2}:[\da-f]+|0\.0\.0\.0)$/;

export interface Proxy {
  readonly origin: string;
  readonly authorization?: string;
}

/** Where a connection goes. An IPv6 address has no brackets. */
export interface Destination {
  readonly isSecure: boolean;
  readonly hostname: string;
  readonly port: number;
}

/** An error never repeats the text, which may hold a password. */
function parseProxy(source: string, text: string): Proxy {
  try {
    const { protocol, origin, username, password } = new URL(text.includes('://') ? text : `http://${text.trim()}`);
    const credentials = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
    if (/^https?:$/.test(protocol)) return { origin, authorization: username ? `Basic ${credentials}` : undefined };
  } catch {
    // The parser's own error holds the text.
  }
  throw invalidArgument(`${source} must be an http or https URL, such as http://proxy.example.com:3128`);
}

/** An entry of `NO_PROXY` covers a host and its subdomains, on one port or on all. */
function covers(entry: string, { hostname, port }: Destination): boolean {
  const [, host = entry, onlyPort] = /^(\[.+\]|[^:]+):(\d+)$/.exec(entry) ?? [];
  const name = host.replace(/^\*?\.|[[\]]/g, '');
  return (name === '*' || `.${hostname}`.endsWith(`.${name}`)) && Number(onlyPort ?? port) === port;
}

function fromVariables(destination: Destination, env: NodeJS.ProcessEnv): Proxy | undefined {
  const exceptions = (env.no_proxy || env.NO_PROXY)?.toLowerCase().match(/[^\s,]+/g) ?? [];
  if (LOOPBACK.test(destination.hostname) || exceptions.some((entry) => covers(entry, destination))) return undefined;
  const names = [...(destination.isSecure ? ['https_proxy', 'HTTPS_PROXY'] : []), 'http_proxy', 'HTTP_PROXY'];
  const name = names.find((each) => env[each]?.trim());
  return name === undefined ? undefined : parseProxy(name, env[name] ?? '');
}

/** Gives the proxy for each connection, if it has one. A bad option throws now, and a bad variable when it is needed. */
export function proxyChooser(option: unknown, env = process.env): (destination: Destination) => Proxy | undefined {
  if (option === undefined) return (destination) => fromVariables(destination, env);
  const proxy = option === false ? undefined : parseProxy('`proxy`', typeof option === 'string' ? option : '');
  return () => proxy;
}
