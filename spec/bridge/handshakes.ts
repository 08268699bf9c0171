import { createHmac } from 'node:crypto';
import { WebSocket } from 'ws';

const pageNonce = 'a'.repeat(64);
export const CHALLENGE = ['sealstream.bridge', `sealstream.challenge.${pageNonce}`];

export const proofOf = (secret, role, { port, pageNonce, hostNonce }) =>
  createHmac('sha256', secret).update(`sealstream.bridge ${role} ${port} ${pageNonce} ${hostNonce}`).digest('hex');

/** Answers the greeting and says hello, as a page without our code would. Reports what it got until the socket closed. */
export function knock(url: string, prove: (exchange: any) => string | Buffer, options: object, protocols = CHALLENGE) {
  const socket = new WebSocket(url, protocols, options);
  const got: unknown[] = [];
  socket.on('error', ({ message }) => got.push(Number(/\d{3}/.exec(message))));
  socket.on('message', (frame) => {
    if (got.length > 0) return (got.push(JSON.parse(String(frame)).type), socket.close());
    got.push('greeting');
    const [hostNonce, hostProof] = String(frame).split(' ');
    socket.send(prove({ port: Number(new URL(url).port), pageNonce, hostNonce, hostProof }));
    socket.send('{"type":"hello"}');
  });
  return new Promise((resolve) => socket.on('close', () => resolve(got)));
}
