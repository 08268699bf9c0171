import { expect } from 'chai';
import { distinctUntilChanged, map, NEVER, of, scan } from 'rxjs';
import { subscribeMailbox } from 'sealstream/mailbox';
import { inVirtualTime, inWorld, message, messages, page, receipt, receipts } from 'sealstream/testing';
import { diagnostics, each, failedWork, failing, faults, MIDDLE, onePull, takes } from './mailbox-helpers.js';

const ephemerals = (count: number) => messages(count).map((ephemeral) => ({ ephemeral }));
const peak = (events$: any, field: string) =>
  diagnostics(events$).pipe(
    map((snapshot) => snapshot[field]),
    scan((most, value) => Math.max(most, value), 0),
    distinctUntilChanged(),
  );
const held = (events$: any) =>
  diagnostics(events$).pipe(
    map(({ heldReceipts }) => heldReceipts),
    distinctUntilChanged(),
  );

describe('B: backpressure', () => {
  it('[B1] takes at most 32 receipts into a batch, and queues 100 more', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: [{ frames: [['0s', receipts(132)]] }] });
      relay.subscribe({ onReceipt: takes(1000) });

      expectObservable(relay.watch('socket-ack-receipts', 'pull')).toBe([
        ['32s', 'socket-ack-receipts r1..r32'],
        ['64s', 'socket-ack-receipts r33..r64'],
        ['96s', 'socket-ack-receipts r65..r96'],
        ['128s', 'socket-ack-receipts r97..r128'],
        ['132s', 'socket-ack-receipts r129..r132'],
      ]);
    }));

  it('[B1] holds no more than 132 of 10,000 receipts for a slow listener, and hands off each once, in order', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: [{ frames: [['0s', receipts(10_000)]] }] });
      const events$ = relay.subscribe({ onReceipt: takes(10) });

      expectObservable(peak(events$, 'heldReceipts')).toBe([
        ['0s', 0],
        ['0s', 100],
        ['0s', 132],
      ]);
      expectObservable(relay.watch('connect')).toBe([['0s', 'connect']]);
      expectObservable(relay.watch('receipt')).toBe(
        Array.from({ length: 10_000 }, (_, index) => [index * 10, `receipt r${index + 1}`]),
      );
    }));

  it('[B1] has our Relay refill the queue during a batch, and never overfill it', () =>
    inWorld(async ({ client, advance, record, traffic }) => {
      const [alice, bob] = [await client('alice'), await client('bob', { autoStart: false })];
      await Promise.all(Array.from({ length: 350 }, () => alice.send('bob', 'hi')));
      const [pulls, states] = [record(traffic({ client: bob, route: 'mailbox/pull' })), record(bob.diagnostics$)];
      const handled = record(bob.consume(takes(1000)));
      bob.startRelaySubscription();

      const depths: unknown[] = [];
      for (let batch = 0; batch < 4; batch++) {
        await advance('25s');
        depths.push(states.values.at(-1)?.queueDepth);
        await advance('75s');
      }
      expect([depths, handled.values.length, pulls.values]).to.eql([[100, 100, 50, 0], 350, []]);
    }));

  it('[B1] shares the queue between messages and receipts', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const frames = [
        ['0s', message('a')],
        ['1s', [...messages(99), receipt('R'), receipt('S')]],
      ] as const;
      const relay = scriptRelay({ sockets: [{ frames }] });
      relay.subscribe({ onEnvelope: ({ messageId }) => messageId === 'a' && takes(5000)() });

      expectObservable(relay.watch('receipt', 'pull')).toBe([
        ['5s', 'receipt R'],
        ['5s', 'pull'],
        ['5s', 'receipt S'],
      ]);
    }));

  it('[B1] starts a pull only between batches, and works on its page before the frames that wait', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a 999ms b 999ms c'], pulls: ['2s p'], values: { p: page(['a']) } });
      relay.subscribe({ onEnvelope: failing({ a: 1 }, takes(3000)) });

      expectObservable(relay.watch('work', 'pull')).toBe([
        ['0s', 'work a'],
        ['1s', 'work b'],
        ['4s', 'pull'],
        ['6s', 'work a'],
        ['9s', 'work c'],
      ]);
    }));

  it('[B2] pulls what overflowed as soon as the queue is empty, and then asks the socket for more', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const frames = [
        ['0s', message('a')],
        ['500ms', messages(102)],
        ['200s', message('z')],
      ] as const;
      const relay = scriptRelay({ sockets: [{ frames }] });
      relay.subscribe({ onEnvelope: takes(1000) });

      expectObservable(relay.watch('socket-ack', 'pull', 'ack', 'drop')).toBe([
        ['1s', 'socket-ack a'],
        ['101s', 'socket-ack m1..m100'],
        ['101s', 'pull'],
        ['103s', 'ack m101 m102'],
        ['103s', 'socket-ack'],
        ['201s', 'socket-ack z'],
      ]);
    }));

  it('[B2] goes on dropping frames until a chain ends with none dropped since its last pull began', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const frames = [
        ['0s', message('a')],
        ['500ms', messages(101)],
        ['50s', message('x')],
        ['102s', message('y')],
      ] as const;
      const relay = scriptRelay({ sockets: [{ frames }] });
      relay.subscribe({ onEnvelope: takes(1000) });

      expectObservable(relay.watch('socket-ack', 'pull', 'ack')).toBe([
        ['1s', 'socket-ack a'],
        ['101s', 'socket-ack m1..m100'],
        ['101s', 'pull'],
        ['103s', 'ack m101 x'],
        ['103s', 'pull'],
        ['104s', 'ack y'],
        ['104s', 'socket-ack'],
      ]);
    }));

  it('[B2] asks the socket for more receipts too, if it dropped any', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: [{ frames: [['0s', [...messages(200), receipt('R')]]] }] });
      relay.subscribe({ commitBatch: takes(1000) });

      expectObservable(relay.watch('ack', 'socket-ack-receipts')).toBe([
        ['3s', 'ack R'],
        ['3s', 'socket-ack-receipts'],
      ]);
    }));

  it('[B3] works on ephemeral messages one at a time, in order', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const values = { e: { ephemeral: message('e') }, f: { ephemeral: message('f') } };
      const relay = scriptRelay({ sockets: ['e 499ms f'], values });
      relay.subscribe({ onEphemeral: takes(1000) });

      expectObservable(relay.watch('ephemeral', 'accept')).toBe([
        ['0s', 'ephemeral e'],
        ['1s', 'accept e'],
        ['1s', 'ephemeral f'],
        ['2s', 'accept f'],
      ]);
    }));

  it('[B3] lets no stream of ephemeral messages starve the durable ones', () =>
    inVirtualTime({ until: '10s' }, ({ scriptRelay, expectObservable }) => {
      const frames = ephemerals(20).map(
        (frame, index) => [index * 900, index === 1 ? [frame, message('a')] : frame] as const,
      );
      const relay = scriptRelay({ sockets: [{ frames }] });
      relay.subscribe({ onEphemeral: takes(1000) });

      expectObservable(relay.watch('work')).toBe([['900ms', 'work a']]);
    }));

  it('[B3] queues 100 ephemeral messages, reports the rest as dropped, and keeps the socket', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({
        sockets: [
          {
            frames: [
              ['0s', { ephemeral: message('e') }],
              ['1s', ephemerals(101)],
            ],
          },
        ],
      });
      const events$ = relay.subscribe({ onEphemeral: ({ messageId }) => messageId === 'e' && takes(5000)() });

      expectObservable(faults(events$)).toBe([['1s', 'ephemeral-dropped m101']]);
      expectObservable(relay.watch('accept', 'drop', 'pull')).toBe(
        [message('e'), ...messages(100)].map(({ messageId }) => ['5s', `accept ${messageId}`]),
      );
    }));

  it('[B4] remembers 1,000 failures, and still retries all the others', () =>
    inVirtualTime(MIDDLE, async ({ scriptRelay, record, advance }) => {
      const backlog = messages(1500);
      const relay = scriptRelay({ sockets: [{ frames: [['0s', backlog]] }] });
      const onEnvelope = failing(Object.fromEntries(backlog.map(({ messageId }) => [messageId, 2])));
      const remembered = record(failedWork(relay.subscribe({ onEnvelope })));
      await advance('1m');

      expect(Math.max(...remembered.values)).to.equal(1000);
      expect(relay.stored()).to.deep.equal([]);
    }));

  it('[B4] remembers the last 2,000 messages that it handled', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const frames = [
        ['0s', messages(2001)],
        ['2s', message('m2')],
        ['3s', message('m1')],
      ] as const;
      const relay = scriptRelay({ sockets: [{ frames }] });
      relay.subscribe();

      expectObservable(relay.watch('work'), '1s ^').toBe(each('work m1', 3));
    }));

  it('[B5] counts the running batch and the queue together, also across a new socket', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const first = [
        ['0s', receipts(32)],
        ['1s', receipts(50, 33)],
        ['2s', { close: 1006 }],
      ] as const;
      const relay = scriptRelay({
        sockets: [{ frames: first }, { frames: [['0s', receipts(200)]] }],
        pulls: 'hung',
      });
      const events$ = relay.subscribe({ onReceipt: takes(1000) });

      expectObservable(held(events$), '^ 33s !').toBe([
        ['0s', 0],
        ['0s', 32],
        ['1s', 82],
        ['2.5s', 132],
        ['32s', 100],
      ]);
    }));

  it('[B5] takes only 32 receipts of a longer page from a custom transport, and pulls the rest afterwards', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable, scheduler, random }) => {
      const relay = scriptRelay({ sockets: onePull([['0s', receipts(100, 41)]]), stored: receipts(40) });
      const pages = [page(receipts(40)), page(receipts(8, 33))];
      const pull = () => of(pages.shift() ?? page());
      const work = { onEnvelope: () => undefined, onReceipt: takes(1000), scheduler, random };

      expectObservable(peak(subscribeMailbox({ ...relay.transport, pull }, work), 'heldReceipts'), '^ 5m !').toBe([
        ['0s', 0],
        ['2s', 32],
        ['2.5s', 132],
      ]);
      expectObservable(relay.watch('ack')).toBe([
        ['34s', 'ack r1..r32'],
        ['42s', 'ack r33..r40'],
      ]);
    }));

  it('[B6] works on ephemeral messages as they arrive, while a durable handler is slow', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const values = { e: { ephemeral: message('e') }, f: { ephemeral: message('f') } };
      const frames = [
        ['0s', [message('a'), message('b'), values.e]],
        ['3s', values.f],
      ] as const;
      const relay = scriptRelay({ sockets: [{ frames }] });
      relay.subscribe({ onEnvelope: takes(10_000), onEphemeral: takes(1000) });

      expectObservable(relay.watch('work', 'socket-ack')).toBe([
        ['0s', 'work a'],
        ['10s', 'work b'],
        ['20s', 'socket-ack a b'],
      ]);
      expectObservable(relay.watch('ephemeral', 'accept')).toBe([
        ['0s', 'ephemeral e'],
        ['1s', 'accept e'],
        ['3s', 'ephemeral f'],
        ['4s', 'accept f'],
      ]);
    }));

  it('[B6] starts on the ephemeral messages of a burst first, since a durable handler may block', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(ae)'], values: { e: { ephemeral: message('e') } } });
      relay.subscribe();

      expectObservable(relay.watch('work', 'ephemeral')).toBe([
        ['0s', 'ephemeral e'],
        ['0s', 'work a'],
      ]);
    }));

  for (const [what, script, work] of [
    ['a handler that never finishes, with the queue overflowing', {}, { onEnvelope: () => NEVER }],
    ['a commit that never finishes', {}, { commitBatch: () => NEVER }],
    ['a pull that hangs', { pulls: 'hung' }, { onEnvelope: failing({ a: 1 }) }],
    ['an acknowledgment that hangs', { acks: 'hung' }, { onEnvelope: failing({ a: 1 }) }],
  ] as const) {
    it(`[B6] accepts an ephemeral message at once behind ${what}`, () =>
      inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
        const frames = [
          ['0s', message('a')],
          ['3s', messages(150)],
          ['5s', { ephemeral: message('e') }],
        ] as const;
        const relay = scriptRelay({ ...script, sockets: [{ frames }] });
        relay.subscribe(work);

        expectObservable(relay.watch('accept')).toBe([['5s', 'accept e']]);
      }));
  }

  for (const [source, script, at] of [
    ['a burst', { sockets: ['(aRbS)'] }, 0],
    ['a page', { sockets: onePull(), stored: [message('a'), receipt('R'), message('b'), receipt('S')] }, 2000],
  ] as const) {
    it(`[B6] hands off the receipts of ${source} before its first message`, () =>
      inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
        const relay = scriptRelay(script);
        relay.subscribe({ onEnvelope: takes(10_000) });

        expectObservable(relay.watch('receipt', 'work')).toBe([
          [at, 'receipt R'],
          [at, 'receipt S'],
          [at, 'work a'],
          [at + 10_000, 'work b'],
        ]);
      }));
  }
});
