import { expect } from 'chai';
import { map } from 'rxjs';
import { numbers, POSTS, receiptsAt, refTo, refusalOf, say, withPair } from './sending-helpers.js';

describe('R: receipts', () => {
  it('[R2] sends a batch 3 s after its last message', () =>
    withPair({}, ({ alice, bob, at, record, expectObservable }) => {
      record(bob.consume());
      at('0s', () => say(alice, 'bob', 'a'));
      at('2s', () => say(alice, 'bob', 'b'));
      at('6s', () => say(alice, 'bob', 'c'));

      expectObservable(receiptsAt(alice)).toBe([
        ['5s', 'a b'],
        ['9s', 'c'],
      ]);
    }));

  it('[R2] sends a batch 30 s after its first message, under steady traffic', () =>
    withPair({}, ({ alice, bob, at, record, expectObservable }) => {
      record(bob.consume());
      for (const text of numbers(12)) at(Number(text) * 2900, () => say(alice, 'bob', text));

      expectObservable(receiptsAt(alice)).toBe([
        ['30s', numbers(11).join(' ')],
        ['34.9s', '11'],
      ]);
    }));

  it('[R2] sends a batch at 100 messages', () =>
    withPair({}, async ({ alice, bob, record, expectObservable }) => {
      record(bob.consume());
      expectObservable(receiptsAt(alice)).toBe([
        ['0s', numbers(100).join(' ')],
        ['3s', '100'],
      ]);
      await say(alice, 'bob', ...numbers(101));
    }));

  it('[R2] keeps a batch for each sender', () =>
    withPair({}, async ({ alice, bob, client, at, record, expectObservable }) => {
      const carol = await client('carol');
      record(bob.consume());
      at('0s', () => say(alice, 'bob', 'a'));
      at('2s', () => say(carol, 'bob', 'c'));

      expectObservable(receiptsAt(alice)).toBe('3s a');
      expectObservable(receiptsAt(carol)).toBe('5s c');
    }));

  it('[R2] adds a message only after its work succeeded', () =>
    withPair({}, async ({ alice, bob, advance, record, expectObservable }) => {
      record(bob.consume((_, { attempt }) => (attempt === 1 ? Promise.reject(new Error('busy')) : advance('10s'))));
      await say(alice, 'bob', 'a');

      expectObservable(receiptsAt(alice)).toBe('15s a');
    }));

  it('[R5] tries a delivery receipt again after 5 s, with the same bytes, 5 times', () =>
    withPair({}, async ({ alice, bob, intercept, record, traffic, advance, requestsOf, expectObservable }) => {
      intercept({ client: bob, route: POSTS }, { status: 500 });
      const sent = record(traffic({ client: bob, route: POSTS }).pipe(map(({ body }) => JSON.stringify(body))));
      const faults = record(bob.faults$);
      record(bob.consume());
      await say(alice, 'bob', 'a');

      expectObservable(requestsOf(bob)).toBe([3, 8, 13, 18, 23, 28].map((at) => [`${at}s`, 'alice']));
      await advance('1m');
      expect(new Set(sent.values).size).to.equal(1);
      expect(faults.timeline.map(([at]) => at)).to.eql([28_000]);
    }));

  for (const [kind, command] of [
    ['read', 'markRead'],
    ['viewed', 'markViewed'],
  ] as const) {
    it(`[R5] tries a ${kind} receipt again, and shows it once though an answer was lost`, () =>
      withPair({}, async ({ alice, bob, intercept, requestsOf, expectObservable }) => {
        await say(alice, 'bob', 'a');
        intercept({ client: bob, route: POSTS, times: 2 }, 'response-lost');
        intercept({ client: bob, route: POSTS, times: 1 }, 'request-lost');

        expectObservable(requestsOf(bob)).toBe([0, 5, 10, 15].map((at) => [`${at}s`, 'alice']));
        expectObservable(receiptsAt(alice, kind)).toBe('5s a');
        expect(await refusalOf(bob[command](refTo(alice, 'a')))).to.include({ pending: true });
      }));
  }
});
