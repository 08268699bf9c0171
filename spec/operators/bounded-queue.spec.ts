import { expect } from 'chai';
import { map, mergeMap, of, share, timer } from 'rxjs';
import { boundedQueue, singleFlight } from 'sealstream/operators';
import { marbles } from './marbles.js';

/** Takes batches of up to `count`, and spends 5 ms on each. */
const reader = (count?: number) =>
  singleFlight(({ take }: any) => {
    const batch = take(count).join('');
    return batch === '' ? [] : timer(5).pipe(map(() => batch));
  });

// prettier-ignore
describe('boundedQueue', () => {
  it('hands out what gathered during the last batch, and drops what finds it full', marbles(({ hot, expectObservable }) => {
    const source = hot('-a-b-c----d--|', { a: ['1'], b: ['2'], c: ['3', '4'], d: ['5'] });
    const batches =    '------x----y----(z|)';
    const dropped =    '-----w-------|';

    const queue$ = source.pipe(boundedQueue({ capacity: 2 }), share());
    expectObservable(queue$.pipe(reader())).toBe(batches, { x: '1', y: '23', z: '5' });
    expectObservable(queue$.pipe(mergeMap((view) => view.dropped))).toBe(dropped, { w: '4' });
  }));

  it('completes only when all has been taken, in batches of the size asked for', marbles(({ cold, expectObservable }) => {
    const source = cold('(a|)', { a: [...'12345'] });
    const batches =     '-----x----y----(z|)';

    expectObservable(source.pipe(boundedQueue({ capacity: 5 }), reader(2))).toBe(batches, { x: '12', y: '34', z: '5' });
  }));

  it('lets an idle reader make room for the rest of a burst', marbles(({ cold, expectObservable }) => {
    const source = cold('(a|)', { a: [...'12345'] });
    const batches =     '-----x----(y|)';

    expectObservable(source.pipe(boundedQueue({ capacity: 2 }), reader())).toBe(batches, { x: '12', y: '34' });
  }));

  it('passes on an error, and unsubscribes with its subscriber', marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const [failing, endless] = [cold<string[]>('--#'), cold<string[]>('-')];

    expectObservable(failing.pipe(boundedQueue({ capacity: 1 }))).toBe('--#');
    expectObservable(endless.pipe(boundedQueue({ capacity: 1 })), '^--!').toBe('');
    expectSubscriptions(endless.subscriptions).toBe('^--!');
  }));

  it('refuses a capacity or a count that is no positive whole number', () => {
    for (const capacity of [0, 1.5, NaN, Infinity, '3']) {
      expect(() => boundedQueue({ capacity } as any)).to.throw(RangeError, 'capacity must be a whole number');
    }
    let view: any;
    of([1]).pipe(boundedQueue({ capacity: 1 })).subscribe((latest) => (view = latest));
    expect(() => view.take(-1)).to.throw(RangeError, 'count');
  });
});
