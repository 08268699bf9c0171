import { Observable, type Subscriber } from 'rxjs';
import type { Network, SocketEvent } from '../../transport/network.js';
import { type ClientFrame, CLOSE_CODES, PING, PONG, type RelayFrame } from '../../wire/frames.js';
import { PAGE_RECEIPTS } from '../../wire/limits.js';
import { isReceipt, message, receipt } from '../builders.js';
import { durationMs } from '../duration.js';
import { eventsOf, marksOf } from '../marbles.js';
import { ABNORMAL_CLOSURE } from '../responses.js';
import type { ScriptedFrame, ScriptedSocket } from './script.js';
import { attempts, type Stage } from './stage.js';

type Frame = Exclude<ScriptedFrame, readonly unknown[]>;

function flatten(frame: ScriptedFrame): Frame[] {
  return Array.isArray(frame) ? frame.flatMap(flatten) : [frame as Frame];
}

function frameOf(symbol: string, { script }: Stage): ScriptedFrame {
  if (symbol === '|') return { close: CLOSE_CODES.shuttingDown };
  if (symbol === '#') return { close: ABNORMAL_CLOSURE };
  return (script.values?.[symbol] as ScriptedFrame | undefined) ?? (/[A-Z]/.test(symbol) ? receipt : message)(symbol);
}

function burstsOf({ frames = '' }: ScriptedSocket, stage: Stage): Map<number, Frame[]> {
  const timeline =
    typeof frames === 'string'
      ? marksOf(frames).map(({ at, symbol }) => ({ at, value: frameOf(symbol, stage) }))
      : eventsOf(frames).filter((event) => event.kind === 'N');
  const bursts = new Map<number, Frame[]>();
  for (const { at, value } of timeline) bursts.set(at, [...(bursts.get(at) ?? []), ...flatten(value)]);
  return bursts;
}

/** Receipts that follow each other share a frame, as far as one holds them. */
function encode(burst: readonly Frame[]): (string | undefined)[] {
  const frames: (RelayFrame | { type: 'raw'; text?: string })[] = [];
  for (const frame of burst) {
    const last = frames.at(-1);
    if ('close' in frame) break;
    if ('raw' in frame) frames.push({ type: 'raw', text: typeof frame.raw === 'string' ? frame.raw : undefined });
    else if ('ephemeral' in frame) frames.push({ type: 'ephemeral-message', message: frame.ephemeral });
    else if (!isReceipt(frame)) frames.push({ type: 'durable-message', message: frame });
    else if (last?.type === 'delivery-receipt' && last.receipts.length < PAGE_RECEIPTS) {
      frames[frames.length - 1] = { ...last, receipts: [...last.receipts, frame] };
    } else frames.push({ type: 'delivery-receipt', receipts: [frame] });
  }
  return frames.map((frame) => (frame.type === 'raw' ? frame.text : JSON.stringify(frame)));
}

function idsOf(frame: Frame): string[] {
  if ('close' in frame) return [];
  if ('raw' in frame) return ['raw'];
  if ('ephemeral' in frame) return [frame.ephemeral.messageId];
  return [isReceipt(frame) ? frame.receiptId : frame.messageId];
}

function hear(frame: ClientFrame, { log, mail }: Stage): void {
  if (frame.type === 'ephemeral-accepted') return log('accept', frame.messageId);
  if (frame.type === 'credit') return;
  if (frame.type === 'acknowledge') log('socket-ack', ...frame.messageIds);
  else log('socket-ack-receipts', ...frame.receiptIds);
  mail.acknowledge({ messageIds: [], ...frame });
}

function play(socket: ScriptedSocket, client: Subscriber<SocketEvent>, stage: Stage): void {
  const { log, mail, after } = stage;
  const bursts = burstsOf(socket, stage);
  let pongsLeft = socket.pongs ?? Infinity;
  let isClosed = false;

  function close(code: number, status?: number): void {
    isClosed = true;
    log('close', String(status ?? code));
    client.next({ type: 'closed', code, status });
    client.complete();
  }

  function send(text: string): void {
    if (isClosed || client.closed) return;
    if (text !== PING) return hear(JSON.parse(text) as ClientFrame, stage);
    log('ping');
    if (pongsLeft-- > 0) after(0, () => client.next({ type: 'received', frames: [PONG] }));
  }

  // The script plays on after the client has dropped the socket: those are its late events.
  function deliver(burst: readonly Frame[]): void {
    if (isClosed) return;
    for (const frame of burst) if ('messageId' in frame || 'receiptId' in frame) mail.add(frame);
    const frames = encode(burst);
    if (frames.length > 0) {
      log('frame', ...burst.flatMap(idsOf));
      client.next({ type: 'received', frames });
    }
    const closing = burst.find((frame) => 'close' in frame);
    if (closing) close(closing.close);
  }

  client.add(() => isClosed || log('drop'));
  if (socket.opens === 'never') return;
  after(durationMs(socket.opens ?? 0), () => {
    if (socket.refused) return close(ABNORMAL_CLOSURE, socket.refused === true ? undefined : socket.refused);
    log('open');
    for (const [at, burst] of bursts) after(at, () => deliver(burst));
    client.next({ type: 'opened', send });
  });
}

function socketOf(entry: string | ScriptedSocket): ScriptedSocket {
  if (entry === 'refused') return { refused: true };
  if (entry === 'hung') return { opens: 'never' };
  return typeof entry === 'string' ? { frames: entry } : entry;
}

export function scriptedSockets(stage: Stage): Network['connect'] {
  const nextSocket = attempts<string | ScriptedSocket, undefined>(stage.script.sockets, '');
  return () =>
    new Observable((client) => {
      try {
        stage.log('connect');
        play(socketOf(nextSocket(undefined)), client, stage);
      } catch (error) {
        stage.fail(error);
      }
    });
}
