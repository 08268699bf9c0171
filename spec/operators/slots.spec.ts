import { expect } from 'chai';
import { of, Subject } from 'rxjs';
import { slots } from 'sealstream/operators';
import { marbles } from './marbles.js';

// prettier-ignore
describe('slots', () => {
  it('subscribes to each stream only when it has a slot, first come, first served', marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const slot = slots(2);
    const [a, b, c, d] = [cold('---a|'), cold('------#'), cold('---c|'), cold('d|')];

    expectObservable(a.pipe(slot)).toBe('---a|');
    expectObservable(b.pipe(slot)).toBe('------#');
    expectObservable(c.pipe(slot)).toBe('-------c|');
    expectObservable(d.pipe(slot)).toBe('------d|');
    expectSubscriptions(c.subscriptions).toBe('----^---!');
  }));

  it('frees a slot, or a place in the line, on unsubscription', marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const slot = slots(1);
    const [a, b, c] = [cold('-'), cold('b|'), cold('c|')];

    expectObservable(a.pipe(slot), '^---!').toBe('');
    expectObservable(b.pipe(slot), '^-!').toBe('');
    expectObservable(c.pipe(slot)).toBe('----c|');
    expectSubscriptions(b.subscriptions).toBe([]);
  }));

  it('serves a long line of synchronous streams without growing the stack', () => {
    const slot = slots(1);
    const first$ = new Subject();
    let served = 0;
    first$.pipe(slot).subscribe();
    for (let n = 0; n < 20_000; n++) of(n).pipe(slot).subscribe(() => served++);
    expect(served).to.equal(0);
    first$.complete();
    expect(served).to.equal(20_000);
  });

  it('refuses a count that is no positive whole number', () => {
    for (const count of [0, 0.5, undefined]) expect(() => slots(count as any)).to.throw(RangeError, 'count');
  });
});
