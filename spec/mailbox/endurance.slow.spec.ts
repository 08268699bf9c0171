import { expect } from 'chai';
import { of, VirtualTimeScheduler } from 'rxjs';
import { subscribeMailbox } from 'sealstream/mailbox';
import { message, messages } from 'sealstream/testing';
import { mailboxTransport } from '../../src/transport/mailbox-transport.js';
import { relayHttp } from '../../src/transport/relay-http.js';

function heapAfterGc() {
  gc!();
  return process.memoryUsage().heapUsed;
}

describe('a mailbox that runs for long', () => {
  it('[B4] keeps a level heap across 10,000 reconnects', () => {
    const scheduler = new VirtualTimeScheduler();
    // Each reconnect then takes 1.2 s, which leaves room for one recovery pull.
    const runtime = { scheduler, wallNow: () => scheduler.now(), random: () => 0.04, hold: (work) => work };
    const heaps = new Map<number, number>();
    let sockets = 0;
    const network: any = {
      request: () => of({ status: 200, body: '{"protocolVersion":1,"messages":[],"acknowledged":1}' }),
      connect() {
        if ([3000, 13_000].includes(++sockets)) heaps.set(sockets, heapAfterGc());
        const frames = [JSON.stringify({ type: 'durable-message', message: message(`m${sockets}`) })];
        const closed = { type: 'closed', code: sockets < 13_000 ? 1006 : 4409 };
        return of({ type: 'opened', send: () => undefined }, { type: 'received', frames }, closed);
      },
    };
    const transport = mailboxTransport(
      relayHttp({ relayUrl: 'https://relay.test', network, runtime, getToken: () => 't' }),
    );
    let handled = 0;
    subscribeMailbox(transport, { onEnvelope: () => handled++, ...runtime }).subscribe();
    scheduler.flush();

    expect(handled).to.equal(13_000);
    expect(heaps.get(13_000)! - heaps.get(3000)!).to.be.below(500_000);
  });

  it('[B4] drains 100,000 messages from a transport that answers synchronously', () => {
    let [next, handled] = [1, 0];
    const transport: any = {
      connect: () => of({ type: 'closed', reason: 'closed' }),
      pull: () => of({ messages: next > 100_000 ? [] : messages(100, (next += 100) - 100) }),
      acknowledge: ({ messageIds }) => of({ acknowledged: messageIds.length }),
    };
    const scheduler = new VirtualTimeScheduler(undefined, 2000);
    const running = subscribeMailbox(transport, {
      onEnvelope: () => handled++,
      scheduler,
      random: () => 0.5,
    }).subscribe();
    scheduler.flush();
    running.unsubscribe();

    expect(handled).to.equal(100_000);
  });
});
