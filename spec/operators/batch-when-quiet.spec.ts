import { expect } from 'chai';
import { map, Subject, tap } from 'rxjs';
import { batchWhenQuiet } from 'sealstream/operators';
import { marbles } from './marbles.js';

const LIMITS = { quietMs: 3, maxAgeMs: 7, maxSize: 5 };
const batched = (source: any) =>
  source.pipe(
    batchWhenQuiet<string>(LIMITS),
    map((batch: string[]) => batch.join('')),
  );

// prettier-ignore
describe('batchWhenQuiet', () => {
  it('sends a batch when it is quiet, old or full, and what is left at the end', marbles(({ hot, expectObservable }) => {
    const source = hot('-a-b------c-d-e-f---ghijkl-|');
    const result =     '------x----------y------z--(w|)';

    expectObservable(batched(source)).toBe(result, { x: 'ab', y: 'cdef', z: 'ghijk', w: 'l' });
  }));

  it('sends no empty batch', marbles(({ hot, expectObservable }) => {
    expectObservable(batched(hot('a 20ms |'))).toBe('---a 17ms |');
  }));

  it('sends what it holds before an error, and nothing after an unsubscription', marbles(({ hot, expectObservable, expectSubscriptions }) => {
    const source = hot('a-');

    expectObservable(batched(hot('a#'))).toBe('-(a#)');
    expectObservable(batched(source), '^-!').toBe('');
    expectSubscriptions(source.subscriptions).toBe('^-!');
  }));

  it('times a value that its own batch causes', marbles(({ expectObservable, cold }) => {
    const source$ = new Subject<string>();
    cold('-a').subscribe((value) => source$.next(value));

    expectObservable(batched(source$).pipe(tap((batch) => batch === 'a' && source$.next('b')))).toBe('----a--b');
  }));

  it('refuses bad limits', () => {
    for (const name of Object.keys(LIMITS)) expect(() => batchWhenQuiet({ ...LIMITS, [name]: -1 })).to.throw(RangeError, name);
  });
});
