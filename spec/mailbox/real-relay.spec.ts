import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'chai';
import { lastValueFrom, map, takeWhile, tap } from 'rxjs';
import { DEFERRED, hostedMailbox, subscribeMailbox } from 'sealstream/mailbox';
import { cleanUps, serve } from '../relay/support/server.js';
import { join, numbered, textsOf } from '../relay/support/wire-client.js';

describe('a mailbox on a real Relay, over real sockets', () => {
  const later = cleanUps();

  async function setUp() {
    const { url, transport } = await serve(later);
    const [alice, bob] = [await join(transport, 'alice'), await join(transport, 'bob')];
    return { alice, bob, mailboxOf: (device) => hostedMailbox({ relayUrl: url, getToken: () => device.token }) };
  }

  /** Runs a subscription until it has acknowledged `count` items, and gives its events. */
  async function drain(mailbox, count: number, options) {
    const events: any[] = [];
    const acknowledged = new Set();
    const untilDone = takeWhile((event: any) => {
      events.push(event);
      if (event.type === 'ack') [...event.messageIds, ...event.receiptIds].forEach((id) => acknowledged.add(id));
      return acknowledged.size < count;
    });
    await lastValueFrom(subscribeMailbox(mailbox, { onEnvelope: () => undefined, ...options }).pipe(untilDone));
    return events;
  }

  it('[B1] drains 10,000 Relay receipts past a slow listener on one socket, never holding more than 132', async () => {
    const { alice, bob, mailboxOf } = await setUp();
    const sent = await alice.send(bob, numbered(10_000), { relayReceipt: true });
    expect(sent).to.have.length(10_000);
    // The Relay leaves one receipt for each acknowledgment, so Bob acknowledges the messages singly.
    const bobs = mailboxOf(bob);
    const singly = {
      ...bobs,
      connect: () =>
        bobs.connect().pipe(
          map((event: any) => {
            const send = ({ messageIds = [] }) =>
              messageIds.forEach((id) => event.send({ type: 'acknowledge', messageIds: [id] }));
            return event.type === 'opened' ? { ...event, send } : event;
          }),
        ),
    };
    later(
      (
        (running) => () =>
          running.unsubscribe()
      )(subscribeMailbox(singly, { onEnvelope: () => undefined }).subscribe()),
    );
    while ((await bob.pull()).messages.length > 0) await nextTurn();

    const alices = mailboxOf(alice);
    const heard = new Set();
    let [arrived, calls, mostHeld] = [0, 0, 0];
    const count = tap((event: any) => event.frames?.forEach((frame) => (arrived += frame.receipts?.length ?? 0)));
    const events = await drain({ ...alices, connect: () => alices.connect().pipe(count) }, 10_000, {
      async onReceipt({ receiptId }) {
        mostHeld = Math.max(mostHeld, arrived - calls++);
        await nextTurn();
        heard.add(receiptId);
      },
    });

    const reported = events
      .filter(({ type }) => type === 'diagnostics')
      .map(({ diagnostics }) => diagnostics.heldReceipts);
    expect([heard.size, calls]).to.deep.equal([10_000, 10_000]);
    expect(Math.max(mostHeld, ...reported)).to.be.within(32, 132);
    expect(events.filter(({ type }) => type === 'connection').map(({ state }) => state)).to.deep.equal([
      'connecting',
      'connected',
    ]);
  });

  it('[M4] [C7] drains a backlog in order with no pull, past 150 messages that are deferred', async () => {
    const { alice, bob, mailboxOf } = await setUp();
    await alice.send(bob, numbered(1000));
    const seen: any[] = [];
    const events = await drain(mailboxOf(bob), 850, {
      onEnvelope: (message) => (seen.push(message) <= 150 ? DEFERRED : nextTurn()),
    });

    expect(textsOf(seen)).to.deep.equal(numbered(1000));
    expect(events.filter(({ type }) => type === 'pull')).to.deep.equal([]);
  });
});
