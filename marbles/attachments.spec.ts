import { concatWith, filter, from, map, NEVER } from 'rxjs';
import { DOWNLOAD, indexOf, MIB, read, UPLOAD, withFile } from '../spec/client/attachments/support.js';
import { bodies, refusalOf, withPair } from './sending-helpers.js';

describe('D: transfers of attachments', () => {
  it('[D5] gives a part 30 s, retries it with backoff, and holds up no text', () =>
    withPair({}, async ({ alice, bob, intercept, traffic, at, expectObservable }) => {
      let tries = 0;
      intercept({ route: UPLOAD }, (request) =>
        indexOf(request) === 0 ? (['hung', 'request-lost'] as const)[tries++] : undefined,
      );
      at('0s', () => alice.send('bob', 'photo', withFile(1000)));
      at('1s', () => alice.send('bob', 'text'));

      expectObservable(traffic({ route: UPLOAD }).pipe(map((request) => `part ${indexOf(request)}`))).toBe([
        ['0s', 'part 0'],
        ['0s', 'part 1'],
        ['30.5s', 'part 0'],
        ['31.5s', 'part 0'],
      ]);
      expectObservable(bodies(bob)).toBe([
        ['1s', 'text'],
        ['31.5s', 'photo'],
      ]);
    }));

  it('[D5] has 4 parts in flight, in slots that posts do not need', () =>
    withPair({}, async ({ alice, bob, intercept, advance, traffic, at, expectObservable }) => {
      intercept({ route: UPLOAD }, () => advance('10s'));
      at('0s', () => alice.send('bob', 'video', withFile(MIB)));
      at('1s', () => alice.send('bob', 'text'));

      expectObservable(traffic({ route: UPLOAD }).pipe(map(indexOf))).toBe([
        ...[0, 1, 2, 3].map((index) => ['0s', index] as const),
        ...[4, 5].map((index) => ['10s', index] as const),
      ]);
      expectObservable(bodies(bob)).toBe([
        ['1s', 'text'],
        ['20s', 'video'],
      ]);
    }));

  it('[D5] sends one part at a time on a link that is too slow for four', () =>
    withPair({}, async ({ alice, bob, intercept, advance, traffic, at, expectObservable }) => {
      intercept({ route: UPLOAD }, () => advance('10s'));
      intercept({ route: UPLOAD, times: 4 }, 'hung');
      at('0s', () => alice.send('bob', 'photo', withFile(600_000)));

      expectObservable(
        traffic({ route: UPLOAD }).pipe(
          filter(({ at }) => at > 0),
          map(indexOf),
        ),
      ).toBe([
        ['30.5s', 0],
        ['40.5s', 1],
        ['50.5s', 2],
        ['60.5s', 3],
      ]);
      expectObservable(bodies(bob)).toBe([['70.5s', 'photo']]);
    }));

  it('[D5] fails a download after ten tries at one part', () =>
    withPair({}, async ({ alice, bob, intercept, record, advance, expectObservable }) => {
      const messages = record(bob.consume());
      await alice.send('bob', 'photo', withFile(1000)).then(() => advance(0));
      intercept({ route: DOWNLOAD }, 'request-lost');

      const failure = refusalOf(read(bob, messages.values[0].attachments![0]));
      expectObservable(
        from(failure).pipe(
          map(({ code, retryable }) => `${code} ${retryable}`),
          concatWith(NEVER),
        ),
      ).toBe([['75.5s', 'RELAY_UNREACHABLE true']]);
    }));
});
