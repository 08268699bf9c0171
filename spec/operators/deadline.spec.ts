import { expect } from 'chai';
import { deadline } from 'sealstream/operators';
import { marbles } from './marbles.js';

// prettier-ignore
describe('deadline', () => {
  it('cuts off a source that is still emitting', marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source = cold('--a--b--c|');
    const subscribed =  '^------!';
    const result =      '--a--b-#';

    expectObservable(source.pipe(deadline(7, { error: () => 'late' }))).toBe(result, undefined, 'late');
    expectSubscriptions(source.subscriptions).toBe(subscribed);
  }));

  it('counts from each subscription, and leaves alone a source that ends in time', marbles(({ cold, expectObservable }) => {
    const limited = cold('--a|').pipe(deadline(4));

    expectObservable(limited).toBe('--a|');
    expectObservable(limited, '-----^').toBe('-------a|');
  }));

  it('names the deadline in its own error', marbles(({ cold, expectObservable }) => {
    expectObservable(cold('-').pipe(deadline(3))).toBe('---#', undefined, new Error('Not complete within 3 ms'));
  }));

  it('refuses a time that no timer can hold', () => {
    for (const ms of [-1, NaN, 2 ** 31, '5']) expect(() => deadline(ms as any)).to.throw(RangeError, 'deadlineMs');
  });
});
