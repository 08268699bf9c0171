import { expect } from 'chai';
import { BehaviorSubject, map, of, range, take, tap } from 'rxjs';
import { singleFlight } from 'sealstream/operators';
import { marbles } from './marbles.js';

// prettier-ignore
describe('singleFlight', () => {
  it('runs one flight at a time, and then the latest value that arrived meanwhile', marbles(({ hot, cold, expectObservable, expectSubscriptions }) => {
    const source = hot('-a-b-c-------d|');
    const flight = cold('----x|');
    const flights =   ['-^----!',
                       '------^----!',
                       '-------------^----!'];
    const result =     '-----a----c------d|';

    expectObservable(source.pipe(singleFlight((value) => flight.pipe(map(() => value))))).toBe(result);
    expectSubscriptions(flight.subscriptions).toBe(flights);
  }));

  it('still flies the waiting value after the source has completed', marbles(({ hot, cold, expectObservable }) => {
    const source = hot('ab|');
    const result =     '---a---b|';

    expectObservable(source.pipe(singleFlight((value) => cold('---x|', { x: value })))).toBe(result);
  }));

  it('starts nothing more after an error or an unsubscription', marbles(({ hot, cold, expectObservable, expectSubscriptions }) => {
    const [failing, slow] = [cold('---#'), cold('-----|')];

    expectObservable(hot('ab').pipe(singleFlight(() => failing))).toBe('---#');
    expectObservable(hot('ab').pipe(singleFlight(() => slow)), '^--!').toBe('');
    expectSubscriptions(failing.subscriptions).toBe('^--!');
    expectSubscriptions(slow.subscriptions).toBe('^--!');
  }));

  it('does not grow the stack when flights feed the source', () => {
    const source$ = new BehaviorSubject(0);
    let last = 0;
    source$.pipe(singleFlight((n) => of(n))).subscribe((n) => (last = n) < 100_000 && source$.next(n + 1));
    expect(last).to.equal(100_000);
  });

  it('stops a synchronous flight when its subscriber leaves', () => {
    let produced = 0;
    of(1).pipe(singleFlight(() => range(100).pipe(tap(() => produced++))), take(3)).subscribe();
    expect(produced).to.equal(3);
  });

  it('refuses what is no function', () => {
    expect(() => singleFlight(undefined as any)).to.throw(TypeError, 'project must be a function');
  });
});
