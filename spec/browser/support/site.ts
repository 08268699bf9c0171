import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { bundleForBrowsers } from '../../../scripts/self-contained.js';

let built: Promise<Record<string, string>> | undefined;

export const siteFiles = () =>
  (built ??= bundleForBrowsers().then((files) => ({
    ...files,
    'index.html': '<!doctype html><link rel="icon" href="data:,"><script type="module" src="/app.js"></script>',
    'app.js': readFileSync(new URL('app.js', import.meta.url), 'utf8'),
  })));

/** The policy that the manual gives, for a Relay on this machine. */
export function strictPolicy() {
  const [, policy] = /^Content-Security-Policy: ([^`]+)/m.exec(readFileSync('docs/browser.md', 'utf8'))!;
  return policy
    .replaceAll('https://relay.example.com', 'http://127.0.0.1:*')
    .replaceAll('wss://relay.example.com', 'ws://127.0.0.1:*')
    .replace(/\s+/g, ' ');
}

const TYPES = { js: 'text/javascript', css: 'text/css', html: 'text/html' };

/**
 * A static host, on a port and so an origin of its own. A page saves a message by posting it to /saved, which outlives
 * the browser.
 */
export async function startSite(fileAt: (path: string) => string | Buffer | undefined, policy = strictPolicy()) {
  const saved: string[] = [];
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url!, 'http://localhost');
    if (pathname === '/saved')
      return text(request).then(
        (body) => (saved.push(body), response.end()),
        () => {},
      );
    const path = pathname === '/' ? 'index.html' : pathname.slice(1);
    const file = fileAt(path);
    const type = TYPES[path.split('.').pop()!] ?? 'text/plain';
    response.writeHead(file === undefined ? 404 : 200, { 'content-type': type, 'content-security-policy': policy });
    response.end(file);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  return { origin: `http://127.0.0.1:${(server.address() as any).port}`, saved, close };
}
