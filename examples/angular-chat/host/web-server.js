import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import sirv from 'sirv';

const HEADERS = {
  'content-security-policy': "default-src 'self'; connect-src 'self' ws://127.0.0.1:*; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

/**
 * Serves the built page, and `POST /api/<account>/<action>` from `actionsOf(account)`. The actions hand out the
 * bridge's secret, so they answer this server's own pages only.
 */
export async function webServer(port, actionsOf) {
  const files = sirv(fileURLToPath(new URL('../dist', import.meta.url)), { dev: true });
  const server = createServer();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const origins = ['localhost', '127.0.0.1'].map((name) => `http://${name}:${server.address().port}`);

  server.on('request', async (request, response) => {
    const answer = (status, body = {}) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    response.setHeaders(new Map(Object.entries(HEADERS)));

    // A foreign name that was rebound to 127.0.0.1 shows in the Host header, and a foreign page in the Origin.
    if (!origins.includes(`http://${request.headers.host}`)) return answer(403);
    const [, account, name] = /^\/api\/(\w+)\/(\w+)$/.exec(request.url) ?? [];
    if (!account) return files(request, response);
    if (request.method !== 'POST' || !origins.includes(request.headers.origin)) return answer(403);

    const actions = actionsOf(account) ?? {};
    if (!Object.hasOwn(actions, name)) return answer(404);
    try {
      answer(200, await actions[name]());
    } catch (error) {
      answer(500, { code: error.code });
    }
  });
  return { origins, close: () => server.close().closeAllConnections() };
}
