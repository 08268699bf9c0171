import { expect } from 'chai';
import { defer } from 'rxjs';
import { retryWithBackoff } from 'sealstream/operators';
import { marbles } from './marbles.js';

const TOP = { firstCeilingMs: 2, maxCeilingMs: 6, random: () => 1 };

// prettier-ignore
describe('retryWithBackoff', () => {
  it('doubles the ceiling up to its maximum, whatever values pass', marbles(({ cold, expectObservable }) => {
    expectObservable(cold('a#').pipe(retryWithBackoff(TOP)), '^ 23ms !').toBe('a--a----a------a------a');
  }));

  it('waits no time at the low end', marbles(({ cold, expectObservable }) => {
    expectObservable(cold('a-#').pipe(retryWithBackoff({ ...TOP, random: () => 0 })), '^------!').toBe('a-a-a-a');
  }));

  it('puts the ceiling back on a value that proves health', marbles(({ cold, expectObservable }) => {
    const attempts = [cold('a#'), cold('a#'), cold('h#'), cold('a|')];
    const source = defer(() => attempts.shift()!);

    expectObservable(source.pipe(retryWithBackoff({ ...TOP, resetOn: (value) => value === 'h' }))).toBe('a--a----h--a|');
  }));

  it('waits at least as long as the error asks, says so, and gives up when told to', marbles(({ cold, expectObservable, flush }) => {
    const attempts = [cold('a#', undefined, 5), cold('b#', undefined, 1), cold('c#', undefined, 'fatal')];
    const waits: unknown[] = [];
    const backoff = retryWithBackoff({
      ...TOP,
      minWaitMs: Number,
      retryIf: (error) => error !== 'fatal',
      onWait: (waitMs, error) => waits.push([waitMs, error]),
    });

    expectObservable(defer(() => attempts.shift()!).pipe(backoff)).toBe('a-----b----c#', undefined, 'fatal');
    flush();
    expect(waits).to.deep.equal([[5, 5], [4, 1]]);
  }));

  it('ends a wait when told to, but not before the least wait that the error asks for', marbles(({ cold, hot, expectObservable }) => {
    const attempts = [cold('a#', undefined, -1), cold('b#', undefined, 4), cold('c|')];
    const backoff = retryWithBackoff({ ...TOP, firstCeilingMs: 6, minWaitMs: Number, retryNow$: hot('x--x-x') });

    expectObservable(defer(() => attempts.shift()!).pipe(backoff)).toBe('a--b----c|');
  }));

  it('refuses ceilings that are no durations, or in the wrong order', () => {
    expect(() => retryWithBackoff({ firstCeilingMs: -1, maxCeilingMs: 1 })).to.throw(RangeError, 'firstCeilingMs');
    expect(() => retryWithBackoff({ firstCeilingMs: 1, maxCeilingMs: Infinity })).to.throw(RangeError, 'maxCeilingMs');
    expect(() => retryWithBackoff({ firstCeilingMs: 2, maxCeilingMs: 1 })).to.throw(RangeError, 'below');
  });
});
