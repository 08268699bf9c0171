import { type IncomingMessage, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { SECOND_MS } from '../../core/durations.js';
import { SealstreamError } from '../../core/errors.js';
import { CLOSE_CODES, FRAME_SEPARATOR, JOINED_FRAMES_HEADER, SOCKET_PATH, SUBPROTOCOL } from '../../wire/frames.js';
import { FRAME_BYTES } from '../../wire/limits.js';
import type { RelayResponse, RelaySocket, RelaySocketListener } from '../contract.js';
import { refusal } from '../responses.js';
import { type Front, pathOf } from './http.js';
import { refusalOfOutsider } from './local-callers.js';

/** How long a peer has to answer our close frame. */
const CLOSE_TIMEOUT_MS = 2 * SECOND_MS;

/** In UTF-8 this many characters stay below the size of a frame. */
const JOINED_CHARACTERS = FRAME_BYTES / 4;

const ignore = (): void => undefined;

function refuse(stream: Duplex, { status, headers, body }: RelayResponse): void {
  const all = { ...headers, connection: 'close', 'content-length': Buffer.byteLength(body) };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  stream.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join('')}\r\n${body}`, () => stream.destroy());
}

/** A WebSocket message costs both ends more than a short frame does, so frames share one while they fit. */
function joined(frames: readonly string[]): string[] {
  const messages: string[] = [];
  for (const frame of frames) {
    const last = messages.at(-1);
    if (last === undefined || last.length + frame.length >= JOINED_CHARACTERS) messages.push(frame);
    else messages[messages.length - 1] = last + FRAME_SEPARATOR + frame;
  }
  return messages;
}

/** Apart from the handshake, so that an idle socket keeps none of its request alive. */
function connect(
  { metrics }: Front,
  webSocket: WebSocket,
  stream: Duplex,
  joinsFrames: boolean,
  attach: (socket: RelaySocket) => RelaySocketListener,
): void {
  const close = (code: number): void => {
    webSocket.close(code);
    const deadline = setTimeout(() => webSocket.terminate(), CLOSE_TIMEOUT_MS).unref();
    webSocket.once('close', () => clearTimeout(deadline));
  };
  const listener = attach({
    send(frames) {
      stream.cork();
      for (const text of joinsFrames ? joined(frames) : frames) webSocket.send(text);
      stream.uncork();
    },
    bufferedBytes: () => webSocket.bufferedAmount,
    close,
  });
  metrics.sockets.inc();
  webSocket
    .on('error', ignore)
    .on('ping', (data) => webSocket.bufferedAmount === 0 && webSocket.pong(data))
    .on('message', (data: Buffer, isBinary) => {
      if (!isBinary) listener.received(data.toString());
      else if (webSocket.readyState === webSocket.OPEN) close(CLOSE_CODES.refusedFrame);
    })
    .on('close', () => {
      metrics.sockets.dec();
      listener.closed();
    });
}

export function upgradeListener(front: Front): (request: IncomingMessage, stream: Duplex, head: Buffer) => void {
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    autoPong: false,
    maxPayload: FRAME_BYTES,
    // A client of another version must see its handshake succeed, to be told why it is closed.
    handleProtocols: (offered) => (offered.has(SUBPROTOCOL) ? SUBPROTOCOL : ([...offered][0] ?? false)),
  });

  return (request, stream, head) => {
    stream.on('error', ignore);
    const outsider = refusalOfOutsider(front.options, request);
    if (outsider) return refuse(stream, refusal(outsider));
    if (pathOf(request) !== SOCKET_PATH) {
      return refuse(stream, refusal(new SealstreamError('NOT_FOUND', 'The Relay has no such socket')));
    }
    const protocols = (request.headers['sec-websocket-protocol'] ?? '').split(',').map((name) => name.trim());
    void front.core.handshake(protocols, front.addressOf(request)).then((handshake) => {
      if ('refusal' in handshake) return refuse(stream, handshake.refusal);
      server.handleUpgrade(request, stream, head, (webSocket) =>
        connect(front, webSocket, stream, JOINED_FRAMES_HEADER in request.headers, handshake.attach),
      );
    });
  };
}
