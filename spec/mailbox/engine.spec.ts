import { expect } from 'chai';
import { filter, map, NEVER, Subject } from 'rxjs';
import { subscribeMailbox } from 'sealstream/mailbox';
import { message, messages, receipt } from 'sealstream/testing';
import { diagnostics, each, failing, states, takes } from '../../marbles/mailbox-helpers.js';
import { withEngine } from './engine-in-time.js';

describe('a mailbox engine', () => {
  it(
    'is idle until it listens, and takes one socket however often it is told to',
    withEngine({}, ({ start, relay, expectObservable, at }) => {
      const engine = start();
      engine.requestPull();
      at('1m', () => (engine.listen(), engine.listen()));
      at('2m', () => engine.requestPull());

      expectObservable(relay.watch('connect', 'pull')).toBe([
        ['1m', 'connect'],
        ['2m', 'pull'],
      ]);
    }),
  );

  it(
    'on quiesce, gives up on the running work, then commits and acknowledges what finished',
    withEngine({ sockets: ['(abc) 5s d'] }, async ({ start, relay, expectObservable, advance, worked }) => {
      expectObservable(relay.watch('socket-ack', 'drop', 'pull')).toBe([['3.5s', 'socket-ack a']]);
      const engine = start({ onEnvelope: takes(1000), commitBatch: takes(2000) });
      engine.listen();
      await advance('1.5s');
      expectObservable(engine.quiesce()).toBe('2s |');
      await advance('1m');

      expect(worked).to.deep.equal(['a', 'b']);
    }),
  );

  it(
    'on quiesce, aborts a pull and ends every wait',
    withEngine({ sockets: ['a'], pulls: 'hung' }, async ({ start, relay, expectObservable, advance }) => {
      expectObservable(relay.watch('pull', 'abort')).toBe([
        ['2s', 'pull'],
        ['3s', 'abort pull'],
      ]);
      const engine = start({ onEnvelope: failing({ a: 1 }) });
      engine.listen();
      await advance('3s');
      expectObservable(engine.quiesce()).toBe('|');
    }),
  );

  it(
    'on quiesce, waits for the answer to an acknowledgment, and does not continue the chain',
    withEngine({ stored: messages(150), acks: '5s |' }, async ({ start, relay, expectObservable, advance }) => {
      expectObservable(relay.watch('pull', 'ack')).toBe([
        ['0s', 'pull'],
        ['0s', 'ack m1..m100'],
      ]);
      const engine = start();
      engine.listen();
      engine.requestPull();
      await advance('1s');
      expectObservable(engine.quiesce()).toBe('4s |');
    }),
  );

  it(
    'does not continue past a page that was cut short, although it listens again before that is committed',
    withEngine({ stored: messages(150) }, ({ start, relay, expectObservable, at }) => {
      expectObservable(relay.watch('pull', 'ack')).toBe([
        ['0s', 'pull'],
        ['2.5s', 'ack m1'],
      ]);
      const engine = start({ onEnvelope: takes(1000), commitBatch: takes(1000) });
      engine.listen();
      engine.requestPull();
      at('1.5s', () => (engine.quiesce(), engine.listen()));
    }),
  );

  it(
    '[P11] makes a requested pull after the chain, since a retry that interrupts it may skip pages',
    withEngine({ stored: messages(550), acks: '1.5s |' }, ({ start, relay, expectObservable, at }) => {
      expectObservable(relay.watch('pull').pipe(filter((line) => line === 'pull'))).toBe(each('pull', 0, 3, 9));
      const engine = start({ onEnvelope: failing({ m1: 1 }) });
      engine.listen();
      engine.requestPull();
      at('1s', () => engine.requestPull());
    }),
  );

  it(
    'on quiesce, sends the acknowledgments that were waiting behind a lost one',
    withEngine({ sockets: 'hung', acks: ['request-lost'] }, async ({ start, relay, expectObservable, advance }) => {
      expectObservable(relay.watch('ack')).toBe([
        ['0s', 'ack a'],
        ['1s', 'ack b'],
      ]);
      const completed$ = new Subject<string[]>();
      const engine = start({ completed$ });
      engine.listen();
      completed$.next(['a']);
      await advance('500ms');
      completed$.next(['b']);
      await advance('500ms');
      expectObservable(engine.quiesce()).toBe('|');
    }),
  );

  for (const command of ['quiesce', 'disconnect']) {
    for (const [kind, finish] of Object.entries({
      synchronous: () => undefined,
      asynchronous: () => Promise.resolve(),
    })) {
      it(
        `stops when ${kind} work calls ${command}(), and listens again in order`,
        withEngine({ sockets: ['(abc)', '(abc)'] }, async ({ start, relay, advance, worked }) => {
          let calls = 0;
          const engine = start({ onEnvelope: () => (++calls === 2 && engine[command](), finish()) });
          engine.listen();
          await advance('1m');
          expect(worked).to.deep.equal(['a', 'b']);
          expect(relay.stored()).to.deep.equal(command === 'quiesce' ? ['b', 'c'] : ['a', 'b', 'c']);

          engine.listen();
          await advance('1m');
          expect(worked.slice(2)).to.deep.equal(command === 'quiesce' ? ['b', 'c'] : ['a', 'b', 'c']);
          expect(relay.stored()).to.deep.equal([]);
        }),
      );
    }

    for (const hook of ['onBatchStart', 'prepareBatch', 'commitBatch', 'onBatchEnd']) {
      it(
        `loses nothing when ${hook} calls ${command}() and then listen()`,
        withEngine({ sockets: ['(ab)', '(ab)'] }, async ({ start, relay, advance, worked }) => {
          let calls = 0;
          const engine = start({ [hook]: () => void (++calls === 1 && (engine[command](), engine.listen())) });
          engine.listen();
          await advance('1s');

          expect(worked.slice(-2)).to.deep.equal(['a', 'b']);
          expect(relay.stored()).to.deep.equal([]);
        }),
      );
    }
  }

  it(
    'on disconnect, drops the socket, the request and the waits, and says so',
    withEngine({ sockets: ['a'], pulls: 'hung' }, ({ start, relay, expectObservable, at }) => {
      const engine = start({ onEnvelope: failing({ a: 1 }) });
      engine.listen();
      at('3s', () => engine.disconnect());

      expectObservable(relay.watch('drop', 'abort', 'pull')).toBe([
        ['2s', 'pull'],
        ['3s', 'drop'],
        ['3s', 'abort pull'],
      ]);
      expectObservable(states(engine.events$)).toBe([
        ['0s', 'connected'],
        ['3s', 'stopped'],
      ]);
    }),
  );

  it(
    '[C7] commits what finished when it is replaced, keeps that reason, and can listen again',
    withEngine(
      { sockets: ['(ab) 1496ms x'], values: { x: { close: 4409 } } },
      ({ start, relay, expectObservable, at }) => {
        const engine = start({ onEnvelope: takes(1000) });
        engine.listen();
        at('2s', () => engine.disconnect());
        at('1m', () => engine.listen());

        expectObservable(relay.watch('ack')).toBe([['1.5s', 'ack a']]);
        expectObservable(states(engine.events$)).toBe([
          ['0s', 'connected'],
          ['1.5s', 'stopped: replaced'],
          ['1m', 'connecting'],
          ['1m', 'connected'],
        ]);
      },
    ),
  );

  it(
    '[C8] replaces the socket when asked to check after a suspend, and only then',
    withEngine({}, ({ start, relay, expectObservable, at, jumpWallClock }) => {
      const engine = start();
      engine.listen();
      at('5s', () => engine.checkForSuspend());
      at('10s', () => (jumpWallClock('1h'), engine.checkForSuspend()));

      expectObservable(relay.watch('drop')).toBe([['10s', 'drop']]);
    }),
  );

  it(
    'shows its queues, its request and its waits in the diagnostics',
    withEngine(
      { sockets: ['(ae) 997ms (bR) 1s (cSe) #', 'hung'], acks: 'hung', values: { e: { ephemeral: message('e') } } },
      async ({ start, record, advance }) => {
        const engine = start({ onEnvelope: failing({ a: 1 }), onReceipt: takes(1100), onEphemeral: () => NEVER });
        const snapshots = record(diagnostics(engine.events$)).values;
        engine.listen();
        await advance('2.2s');

        expect(snapshots.at(-1)).to.deep.equal({
          queueDepth: 2,
          queueCapacity: 100,
          heldReceipts: 1,
          ephemeralDepth: 1,
          failedWork: 1,
          ackInFlight: true,
          pullInFlight: false,
          waits: [
            { kind: 'recovery', durationMs: 2000 },
            { kind: 'reconnect', durationMs: 500 },
          ],
        });
      },
    ),
  );

  it(
    'tells each time that its queue becomes full behind a running batch',
    withEngine(
      {
        sockets: [
          {
            frames: [
              ['0s', messages(100)],
              ['1s', messages(99, 101)],
              ['2s', message('m200')],
              ['11s', messages(101, 201)],
              ['12s', message('z')],
            ],
          },
        ],
      },
      ({ start, expectObservable }) => {
        const engine = start({ commitBatch: takes(10_000) });
        expectObservable(engine.queueFilled$.pipe(map(() => engine.waiting().at(-1).messageId))).toBe([
          ['2s', 'm200'],
          ['11s', 'm300'],
        ]);
        engine.listen();
      },
    ),
  );

  it(
    'spends no event, and no stack, on each message of a synchronous backlog',
    withEngine({ stored: [...messages(3000), receipt('R')] }, async ({ start, relay, advance }) => {
      const depths = new Set<number>();
      const limit = Error.stackTraceLimit;
      function onEnvelope({ messageId }) {
        if (!/(01|99)$/.test(messageId)) return;
        Error.stackTraceLimit = Infinity;
        depths.add(new Error().stack!.split('\n').length);
        Error.stackTraceLimit = limit;
      }
      const engine = start({ onEnvelope });
      engine.listen();
      engine.requestPull();
      await advance('1s');

      expect(relay.stored()).to.deep.equal([]);
      expect(Math.max(...depths) - Math.min(...depths)).to.be.below(30);
      expect(engine.events.length).to.be.below(300);
    }),
  );
});

describe('subscribeMailbox', () => {
  it(
    'names the argument that is wrong',
    withEngine({}, ({ relay }) => {
      const onEnvelope = () => undefined;
      expect(() => subscribeMailbox({} as any, { onEnvelope })).to.throw('needs a transport');
      expect(() => subscribeMailbox(relay.transport, {} as any)).to.throw('onEnvelope must be a function');
      expect(() => subscribeMailbox(relay.transport, { onEnvelope, onReceipt: 1 } as any)).to.throw('onReceipt');
    }),
  );
});
