import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import sirv from 'sirv';

const policyFor = (relayUrl) =>
  [
    "default-src 'none'",
    "script-src 'self' 'wasm-unsafe-eval'",
    "worker-src 'self'",
    "style-src 'self'",
    "img-src 'self' blob:",
    `connect-src 'self' ${relayUrl} ${relayUrl.replace(/^http/, 'ws')}`,
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; ');

/** Serves the built page, and `config.json`, which tells it where the Relay is. Any static host can do the same. */
export async function serveFiles(port, relayUrl) {
  const files = sirv(fileURLToPath(new URL('../dist', import.meta.url)), { dev: true, etag: true });
  const server = createServer((request, response) => {
    response.setHeader('content-security-policy', policyFor(relayUrl)).setHeader('x-content-type-options', 'nosniff');
    if (request.url !== '/config.json') return files(request, response);
    response.writeHead(200, { 'content-type': 'application/json', 'cache-control': 'no-store' });
    response.end(JSON.stringify({ relayUrl }));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server;
}
