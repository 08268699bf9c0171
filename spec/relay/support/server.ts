import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startRelay } from 'sealstream/relay';
import WebSocket from 'ws';

export const quiet = { warn() {}, error() {} };

/** Gives a function that registers a clean-up for the end of the running test. */
export function cleanUps() {
  const pending: (() => unknown)[] = [];
  afterEach(async () => {
    for (const cleanUp of pending.splice(0).reverse()) await cleanUp();
  });
  return (cleanUp) => void pending.push(cleanUp);
}

export function temporaryFolder(later) {
  const folder = mkdtempSync(join(tmpdir(), 'sealstream-relay-'));
  later(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const httpTransport =
  (url, headers = {}) =>
  async (method, path, body, token) => {
    const response = await fetch(url + path, {
      method,
      body: method === 'GET' ? undefined : body,
      headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
    });
    return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
  };

/** A Relay on a free port of loopback. */
export async function serve(later, options = {}) {
  const relay = await startRelay({ port: 0, database: ':memory:', logger: quiet, ...options });
  later(() => relay.close());
  return { ...relay, transport: httpTransport(relay.url) };
}

/** A real WebSocket that records what it gets. With `acknowledging`, it answers every message. */
export async function connect(url, device, { acknowledging = false, ...options } = {}) {
  const protocols = ['sealstream.v1', `sealstream.auth.${device.token}`];
  const ws = new WebSocket(`${url.replace('http', 'ws')}/v1/mailbox/connect`, protocols, options);
  const got: any = { 'durable-message': [], 'ephemeral-message': [], 'delivery-receipt': [], presence: [], pong: [] };
  const closed = new Promise((resolve) => ws.on('close', resolve));
  ws.on('error', () => {}).on('message', (data) => {
    const frame = String(data) === 'pong' ? { type: 'pong' } : JSON.parse(String(data));
    got[frame.type].push(...(frame.receipts ?? frame.accounts ?? [frame.message]));
    if (acknowledging && frame.type === 'durable-message') {
      ws.send(JSON.stringify({ type: 'acknowledge', messageIds: [frame.message.messageId] }));
    }
  });
  await once(ws, 'open');
  const next = async (type, count) => {
    while (got[type].length < count) await once(ws, 'message');
    return got[type];
  };
  return {
    ws,
    closed,
    received: got['durable-message'],
    messages: (count) => next('durable-message', count),
    ephemerals: (count) => next('ephemeral-message', count),
    receipts: (count) => next('delivery-receipt', count),
    presence: (count) => next('presence', count),
    pongs: (count) => next('pong', count),
  };
}
