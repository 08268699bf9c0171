import { filter, firstValueFrom, VirtualTimeScheduler } from 'rxjs';
import { memoryStorage } from '../../../src/relay/attachments/memory.js';
import { createRelayCore } from '../../../src/relay/core.js';
import { openStorage } from './engines.js';
import { call, join, newDevice } from './wire-client.js';

export const START = Date.UTC(2030, 0, 1, 12);

/** The real core and a real database, on a virtual clock and with no network. */
export async function virtualRelay(later, settings = {}) {
  const storage = await openStorage();
  const parts = memoryStorage();
  const scheduler = new VirtualTimeScheduler();
  const held = new Set<Promise<unknown>>();
  const logs: any[] = [];
  const log = (fields, message) => void logs.push({ ...fields, message });
  const clock = { skewMs: 0 };
  const runtime = {
    scheduler,
    wallNow: () => START + scheduler.now() + clock.skewMs,
    random: () => 0.5,
    hold(work) {
      const done = work.catch(() => {}).then(() => held.delete(done));
      held.add(done);
      return work;
    },
  };

  /** Waits until all work is done, and every event has come back from the database. */
  async function settle() {
    do {
      while (held.size > 0) await Promise.all([...held, new Promise(setImmediate)]);
      const marker = { type: 'revoked', mailboxes: [] } as const;
      const isMarker = (event) => event.type === marker.type && event.mailboxes.length === 0;
      const echoed = firstValueFrom(storage.events$.pipe(filter(isMarker)));
      await Promise.all([echoed, storage.write(async (tx) => tx.publish(marker))]);
      await new Promise(setImmediate);
    } while (held.size > 0);
  }

  async function advance(durationMs) {
    const end = scheduler.frame + durationMs;
    await settle();
    for (let next; (next = scheduler.actions[0] as any) && next.delay <= end; await settle()) {
      scheduler.maxFrames = next.delay;
      scheduler.flush();
    }
    scheduler.frame = end;
  }

  async function startNode() {
    const logger = { warn: log, error: log };
    const core = await createRelayCore({ storage, parts, runtime, settings: { logger, ...settings } });
    later(() => core.close());
    const from = (address) => (method, path, body, token) => {
      const headers = token === undefined ? {} : { authorization: `Bearer ${token}` };
      // For a route that takes bytes, `body` is its fields, and the bytes fit a file of the smallest size.
      const reads = { readBody: async () => body, readBytes: async () => new Uint8Array(1040) };
      return core.handle({ method, path, headers: { ...headers, 'sealstream-fields': body }, address, ...reads });
    };
    const transport = from('127.0.0.1');
    return {
      core,
      from,
      transport,
      call: (name, body = {}, token = undefined) => call(transport, name, body, token),
      join: (account, options = {}) => join(transport, account, options),
      newDevice: (account, options = {}) => newDevice(transport, account, options),
      connect: ({ token }, protocols = ['sealstream.v1', `sealstream.auth.${token}`]) =>
        connect(core, protocols, settle),
    };
  }

  later(async () => {
    await settle();
    await storage.close();
  });
  const rowCount = async (table) => (await storage.all<any>(`SELECT COUNT(*) AS count FROM ${table}`))[0].count;
  const now = runtime.wallNow;
  return { ...(await startNode()), startNode, storage, parts, scheduler, clock, logs, settle, advance, rowCount, now };
}

/** A socket that records what it is sent. Set `buffered` to play a peer that does not read. */
async function connect(core, protocols, settle) {
  const handshake = await core.handshake(protocols, '127.0.0.1');
  if (handshake.refusal) return { refusal: handshake.refusal };
  const socket: any = {
    messages: [],
    withMore: [],
    ephemerals: [],
    receipts: [],
    failedEntries: [],
    reports: [],
    pongs: 0,
    buffered: 0,
    closeCode: undefined,
  };
  const take = (text) => {
    if (text === 'pong') return socket.pongs++;
    const { type, message, more, receipts, failedEntries } = JSON.parse(text);
    if (more) socket.withMore.push(message);
    if (type === 'presence' || type === 'watches-refused') socket.reports.push(JSON.parse(text));
    else if (type === 'delivery-receipt') socket.receipts.push(...receipts);
    else if (type === 'failed-entries') socket.failedEntries.push(...failedEntries);
    else socket[type === 'durable-message' ? 'messages' : 'ephemerals'].push(message);
  };
  socket.listener = handshake.attach({
    send: (frames) => frames.forEach(take),
    bufferedBytes: () => socket.buffered,
    close: (code) => (socket.closeCode = code),
  });
  socket.say = (frame) => {
    socket.listener.received(typeof frame === 'string' ? frame : JSON.stringify(frame));
    return settle();
  };
  socket.acknowledge = (messages) =>
    socket.say({ type: 'acknowledge', messageIds: messages.map(({ messageId }) => messageId) });
  await settle();
  return socket;
}
