import { expect } from 'chai';
import { lastValueFrom, NEVER, of, timer } from 'rxjs';
import { DEFERRED } from 'sealstream/mailbox';
import { message, messages, page, receipt } from 'sealstream/testing';
import { failing, takes } from '../../marbles/mailbox-helpers.js';
import { withEngine } from './engine-in-time.js';

const stored = [message('a'), message('b'), message('c'), receipt('R')];
const UNTOUCHED = { pulled: 0, acknowledgedIds: [], failedIds: [], interrupted: true };
const wake = (engine: any, cursor?: string, interrupted$: any = NEVER): Promise<any> =>
  lastValueFrom(engine.pullOnce(cursor, interrupted$));

describe('a mailbox engine, after a wake', () => {
  it(
    '[W1] pulls one page with no socket, acknowledges what succeeded in one request, and sets no timer',
    withEngine({ stored }, async ({ start, relay, expectObservable }) => {
      expectObservable(relay.watch('connect', 'pull', 'ack')).toBe([
        ['0s', 'pull'],
        ['0s', 'ack a R'],
      ]);
      const fail = failing({ b: 1 });
      const engine = start({ onEnvelope: (item) => (item.messageId === 'c' ? DEFERRED : fail(item)) });

      expect(await wake(engine)).to.deep.equal({
        pulled: 3,
        acknowledgedIds: ['a'],
        failedIds: ['b', 'c'],
        retainedWork: false,
        interrupted: false,
      });
    }),
  );

  it(
    '[W1] lets the running work finish when interrupted, starts no more, and keeps its cursor',
    withEngine(
      { pulls: page(['a', 'b', 'c'], { retainedWork: true, nextCursor: 'c2' }) },
      async ({ start, worked }) => {
        const outcome = await wake(start({ onEnvelope: takes(1000) }), 'c1', timer(1500));

        expect(outcome).to.deep.include({
          acknowledgedIds: ['a', 'b'],
          failedIds: [],
          interrupted: true,
          cursor: 'c1',
        });
        expect(worked).to.deep.equal(['a', 'b']);
      },
    ),
  );

  it(
    '[W1] aborts its pull when interrupted, and makes none if it was from the start',
    withEngine({ pulls: 'hung' }, async ({ start, relay, expectObservable }) => {
      expectObservable(relay.watch('pull', 'abort')).toBe([
        ['0s', 'pull'],
        ['1s', 'abort pull'],
      ]);
      const engine = start();

      expect(await wake(engine, 'c', of(1))).to.deep.equal({ ...UNTOUCHED, cursor: 'c' });
      expect(await wake(engine, undefined, timer(1000))).to.deep.equal(UNTOUCHED);
    }),
  );

  it(
    '[W1] waits for its turn beside a subscription, and hands off nothing twice',
    withEngine(
      { sockets: ['a 1s b'], pulls: page(['a', 'b', 'c']), acks: '1s |' },
      async ({ start, relay, expectObservable, advance, worked }) => {
        expectObservable(relay.watch('pull', 'ack', 'socket-ack')).toBe([
          ['2s', 'socket-ack a'],
          ['2s', 'pull'],
          ['6s', 'ack a b c'],
          ['7s', 'pull'],
          ['7s', 'ack a b c'],
          ['8s', 'socket-ack b'],
        ]);
        const engine = start({ onEnvelope: takes(2000) });
        engine.listen();
        await advance('1s');
        await Promise.all([wake(engine), wake(engine)]);

        expect(worked).to.deep.equal(['a', 'b', 'c']);
      },
    ),
  );

  it(
    '[W1] leaves the line when interrupted or unsubscribed from before its turn',
    withEngine({ sockets: ['a'] }, async ({ start, relay, expectObservable, advance, now }) => {
      expectObservable(relay.watch('pull')).toBe('');
      const engine = start({ onEnvelope: takes(10_000) });
      engine.listen();
      await advance('1s');
      engine.pullOnce(undefined, NEVER).subscribe().unsubscribe();

      expect(await wake(engine, undefined, timer(1000))).to.deep.equal(UNTOUCHED);
      expect(now()).to.equal(2000);
    }),
  );

  it(
    '[W1] ends as interrupted on quiesce, with what finished acknowledged',
    withEngine({ stored }, async ({ start, at }) => {
      const engine = start({ onEnvelope: takes(1000) });
      at('1.5s', () => engine.quiesce());
      const [running, waiting] = await Promise.all([wake(engine), wake(engine)]);

      expect(running).to.deep.include({ acknowledgedIds: ['a'], interrupted: true });
      expect(waiting).to.deep.equal(UNTOUCHED);
    }),
  );

  it(
    '[W1] ends as interrupted on disconnect, and can be called again',
    withEngine({ stored }, async ({ start, at }) => {
      const engine = start({ onEnvelope: takes(1000) });
      at('1.5s', () => engine.disconnect());

      expect(await Promise.all([wake(engine), wake(engine)])).to.deep.equal([UNTOUCHED, UNTOUCHED]);
      expect((await wake(engine)).acknowledgedIds).to.deep.equal(['a', 'b', 'c']);
    }),
  );

  it(
    '[W1] fails, and retries nothing, when the pull fails or the acknowledgment is lost',
    withEngine(
      { stored, pulls: ['#', { status: 403, code: 'DEVICE_REVOKED' }], acks: ['#'] },
      async ({ start, relay, expectObservable }) => {
        expectObservable(relay.watch('pull')).toBe([
          ['0s', 'pull'],
          ['0s', 'pull'],
          ['0s', 'pull'],
        ]);
        const engine = start();
        const code = () => wake(engine).catch((error) => error.code);

        expect([await code(), await code(), await code()]).to.deep.equal([
          'RELAY_UNREACHABLE',
          'DEVICE_REVOKED',
          'RELAY_UNREACHABLE',
        ]);
      },
    ),
  );

  it(
    '[W2] copies retainedWork, and has no such key when the Relay reports none',
    withEngine(
      { pulls: [page([], { retainedWork: true }), page([], { retainedWork: false }), page()] },
      async ({ start }) => {
        const engine = start();

        expect((await wake(engine)).retainedWork).to.equal(true);
        expect((await wake(engine)).retainedWork).to.equal(false);
        expect(await wake(engine)).not.to.have.property('retainedWork');
      },
    ),
  );

  it(
    '[W3] gives a cursor past failed entries and failed messages, and none at the end of the chain',
    withEngine(
      {
        pulls: [
          page([], { failedEntries: [{ messageId: 'x', reason: 'corrupt' }], nextCursor: 'c1' }),
          page(['a'], { retainedWork: true, nextCursor: 'c2' }),
          page([receipt('R')], { retainedWork: true }),
          page(messages(100), { retainedWork: false, nextCursor: 'c3' }),
        ],
      },
      async ({ start }) => {
        const engine = start({ onEnvelope: failing({ a: 1 }) });

        expect(await wake(engine)).to.deep.include({ failedIds: ['x'], cursor: 'c1' });
        expect(await wake(engine, 'c1')).to.deep.include({ failedIds: ['a'], cursor: 'c2' });
        expect(await wake(engine, 'c2')).to.include({ cursor: 'c2' });
        expect(await wake(engine, 'c2')).not.to.have.property('cursor');
      },
    ),
  );
});
