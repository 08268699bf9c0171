import { randomUUID } from 'node:crypto';
import { filter, firstValueFrom, NEVER, scan, startWith } from 'rxjs';
import { hostedMailbox, subscribeMailbox } from 'sealstream/mailbox';
import { WebSocket } from 'ws';
import { cpuMicros, outstanding, rate } from './measure.js';
import { assertEmpty, postBurst, wireDevice } from './wire-device.js';

const BURST = 100;

/** A transport whose socket never opens. The first pull, which then comes after a wait, starts the clock. */
const pullOnly = (transport) => ({
  ...transport,
  connect: () => NEVER.pipe(startWith({ type: 'closed', reason: 'refused' })),
});

async function drain(url, device, count, via) {
  const hosted = hostedMailbox({ relayUrl: url, getToken: () => device.token });
  let [handled, start] = [0, performance.now()];
  const events$ = subscribeMailbox(via === 'pull' ? pullOnly(hosted) : hosted, { onEnvelope: () => void handled++ });
  await firstValueFrom(
    events$.pipe(
      scan((acknowledged, event) => {
        if (event.type === 'pull' && handled === 0) start = performance.now();
        if (event.type === 'ack') return acknowledged + event.messageIds.length;
        // The last HTTP acknowledgment counts once it is answered.
        return acknowledged === count && event.diagnostics?.ackInFlight === false ? Infinity : acknowledged;
      }, 0),
      filter((acknowledged) => (via === 'pull' ? acknowledged === Infinity : acknowledged >= count)),
    ),
  );
  const perSecond = (count * 1000) / (performance.now() - start);
  if (handled !== count) throw new Error(`The drain handled ${handled} of ${count}`);
  return perSecond;
}

/** The least that a client can do: parse each frame, and acknowledge each full window. It checks nothing. */
async function drainBare(url, { token }, count) {
  const protocols = ['sealstream.v1', `sealstream.auth.${token}`];
  const socket = new WebSocket(`${url.replace('http', 'ws')}/v1/mailbox/connect`, protocols);
  const messageIds = [];
  let handled = 0;
  await new Promise((resolve, reject) =>
    socket.on('error', reject).on('message', (data) => {
      if (messageIds.push(JSON.parse(data.toString()).message.messageId) < BURST) return;
      socket.send(JSON.stringify({ type: 'acknowledge', messageIds: messageIds.splice(0) }));
      if ((handled += BURST) === count) resolve();
    }),
  );
  socket.close();
}

/** Fills a mailbox in bursts, one at a time, and drains it through `sealstream/mailbox`, or with bare `ws`. */
export async function mailboxRates({ postUrl, readUrl = postUrl }, count, via) {
  const [sender, reader] = [await wireDevice(postUrl, randomUUID()), await wireDevice(postUrl, randomUUID())];

  const posts = await rate(count, () => outstanding(1, count / BURST, () => postBurst(postUrl, sender, reader, BURST)));

  let drained;
  const micros = await cpuMicros(count, async () => {
    drained = await (via === 'bare' ? drainBare : drain)(readUrl, reader, count, via);
  });
  await new Promise((resolve) => setTimeout(resolve, 200));
  await assertEmpty(readUrl, reader);
  return { posts, drain: drained, micros };
}
