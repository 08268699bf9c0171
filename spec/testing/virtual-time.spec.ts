import { AsyncLocalStorage } from 'node:async_hooks';
import { expect } from 'chai';
import {
  asyncScheduler,
  debounceTime,
  delay,
  firstValueFrom,
  from,
  ignoreElements,
  interval,
  map,
  materialize,
  merge,
  NEVER,
  of,
  take,
  throwError,
  timer,
} from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import { inVirtualTime } from 'sealstream/testing';
import { failureOf } from './failure-of.js';

describe('virtual time', () => {
  it('runs promises and RxJS timers on one clock', () =>
    inVirtualTime(({ expectObservable, advance }) => {
      const work = async () => {
        await firstValueFrom(timer(2000));
        await advance('1h');
        return 'a';
      };
      expectObservable(from(work()).pipe(delay(500))).toBe('1h 2500ms (a|)');
    }));

  it('passes time by itself while the test awaits', () =>
    inVirtualTime(async ({ now }) => {
      await firstValueFrom(timer(64_000));
      expect(now()).to.equal(64_000);
    }));

  it('resolves advance() after all that is due at its end', () =>
    inVirtualTime(async ({ advance, record }) => {
      const advanced = advance('2s');
      const ticks = record(interval(1000).pipe(delay(0)));
      await advanced;
      expect(ticks.timeline).to.eql([
        [1000, 0],
        [2000, 1],
      ]);
    }));

  for (const marbles of ['-a--b-|', '2s a 1.5s (bc) 1m d 9ms #', '  --(a|)', 'a 1 2ms 3']) {
    it(`reads "${marbles}" as RxJS does`, () =>
      inVirtualTime(async ({ cold, record, advance }) => {
        const theirs = TestScheduler.parseMarbles.bind({ frameTimeFactor: 1 })(marbles, undefined, 'e', false, true);
        const ours = record(
          cold(marbles, undefined, 'e').pipe(
            materialize(),
            map(({ kind, value }) => [kind, value]),
          ),
        );
        await advance('2m');
        expect(ours.timeline).to.eql(theirs.map(({ frame, notification: { kind, value } }) => [frame, [kind, value]]));
      }));
  }

  it('has hot streams, subscription marbles and operators that read the clock', () =>
    inVirtualTime(({ hot, expectObservable, expectSubscriptions }) => {
      const source = hot('x ^ a 99ms b 5s c');
      expectObservable(source.pipe(debounceTime(1000)), '^ 3s !').toBe([['1101ms', 'b']]);
      expectSubscriptions(source.subscriptions).toBe('^ 3s !');
    }));

  it('matches an error by the fields that the test names', async () => {
    const failing = throwError(() => Object.assign(new Error('no', { cause: new Error('why') }), { code: 'A' }));
    const expecting = (error) =>
      inVirtualTime(({ expectObservable }) => expectObservable(failing).toBe('#', {}, error));
    await expecting({ code: 'A', cause: { message: 'why' } });
    expect(await failureOf(expecting({ cause: { message: 'other' } }))).to.include('did not go as expected');
    expect(await failureOf(expecting(new Error('other')))).to.include('did not go as expected');
  });

  it('runs a timer in the async context that set it', () =>
    inVirtualTime(async () => {
      const storage = new AsyncLocalStorage();
      const seen$ = timer(1000).pipe(map(() => storage.getStore()));
      expect(await storage.run('mine', () => firstValueFrom(seen$))).to.equal('mine');
    }));

  it('gives one sequence for one seed', async () => {
    const draw = (seed) => inVirtualTime({ seed }, ({ random }) => [random(), random()]);
    expect(await draw(7)).to.eql(await draw(7));
    expect(await draw(7)).not.to.eql(await draw(8));
  });

  it('keeps the order of timers through suspends that overlap', () =>
    inVirtualTime(({ scheduler, at, suspend, expectObservable }) => {
      at('500ms', () => suspend('5s'));
      at('2s', () => suspend('8s'));
      const timers = [1000, 3000, 10_000].map((ms) => timer(ms, scheduler).pipe(map(() => ms)));
      expectObservable(merge(...timers, NEVER)).toBe([1000, 3000, 10_000].map((ms) => ['10s', ms]));
    }));

  it('freezes timers in a suspend, and moves the wall clock alone in a jump', () =>
    inVirtualTime(({ scheduler, wallNow, at, suspend, jumpWallClock, expectObservable }) => {
      const start = wallNow();
      at('1500ms', () => suspend('10s'));
      at('12s', () => jumpWallClock('-1s'));
      expectObservable(
        interval(1000, scheduler).pipe(
          map(() => wallNow() - start),
          take(3),
        ),
        '^ 12s !',
      ).toBe([
        ['1s', 1000],
        ['11.5s', 11_500],
      ]);
      expectObservable(timer(13_000, scheduler).pipe(map(() => wallNow() - start))).toBe('13s (a|)', { a: 12_000 });
    }));

  it('keeps concurrent runs, and code outside them, on their own clocks', async () => {
    const before = Object.getOwnPropertyDescriptors(asyncScheduler);
    const waited = (ms) => inVirtualTime(({ now }) => firstValueFrom(timer(ms)).then(now));
    const runs = Promise.all([waited(1000), waited(2000)]);
    expect(asyncScheduler.now()).to.be.closeTo(Date.now(), 60_000);
    expect(await runs).to.eql([1000, 2000]);
    expect(Object.getOwnPropertyDescriptors(asyncScheduler)).to.eql(before);
  });

  describe('fails', () => {
    it('with both timelines and the seed', async () => {
      const run = inVirtualTime({ seed: 42 }, ({ cold, expectObservable }) => {
        expectObservable(
          cold([
            ['2s', 'pull'],
            ['6s', 'pull'],
            ['7s', { a: 'long value that is no label' }],
          ]),
        ).toBe([
          ['2s', 'pull'],
          ['4s', 'pull'],
        ]);
      });
      expect((await failureOf(run)).split('\n')).to.eql([
        'Stream 1 did not go as expected:',
        "  expected: 2s 'pull'   4s 'pull'",
        "  actual:   2s 'pull'   6s 'pull'   7s [1]",
        '                        ^',
        "  [1] { a: 'long value that is no label' }",
        '(seed 42, at 304s of virtual time)',
      ]);
    });

    const cases = {
      'on an event after the last expected one': [
        ({ cold, expectObservable }) => expectObservable(cold('a 2m b')).toBe('a'),
        "120.001s 'b'",
      ],
      'on an expectation with no toBe': [({ expectObservable }) => void expectObservable(of(1)), 'never called'],
      'on a leaked timer': [() => void timer(5000).subscribe(), 'a timer of 5s that the test set at 0s'],
      'on a leaked subscription': [({ hot }) => void hot('-').subscribe(), 'a subscription to marbles'],
      'on a wait that nothing can end': [() => firstValueFrom(NEVER), 'no timer is left'],
      'on a wait beside endless ticks': [
        ({ record }) => (record(interval(3_600_000)), firstValueFrom(NEVER)),
        'still waiting after 2d',
      ],
      'on a loop within one instant': [
        ({ record, advance }) => (record(interval(0).pipe(ignoreElements())), advance(1)),
        'loop for ever',
      ],
      'on an action that rejects later': [
        ({ at, advance }) => at('1s', () => advance('1h').then(() => expect.fail('late'))),
        'late',
      ],
      'on a recorded stream that errors': [
        ({ record, cold, advance }) => (record(cold('#', {}, new Error('boom'))), advance(1)),
        'boom',
      ],
      'on a timer too long for real time': [() => firstValueFrom(timer(2 ** 31)), 'would overflow'],
      'on an expectation that an action made': [
        ({ at, cold, expectObservable }) => at('1s', () => expectObservable(cold('1s a')).toBe('')),
        "1s 'a'",
      ],
      'on a bad duration': [({ advance }) => advance('2 seconds'), '"2 seconds" is not a duration'],
      'on a letter with no value': [({ cold }) => cold('ab', { a: 1 }), 'has a "b", which has no value'],
      'on an open group': [({ cold }) => cold('(ab'), 'do not match'],
      'on a timeline that goes back': [
        ({ cold }) =>
          cold([
            ['2s', 1],
            ['1s', 2],
          ]),
        'cannot go down',
      ],
    };
    for (const [title, [test, text]] of Object.entries(cases)) {
      it(title, async () => expect(await failureOf(inVirtualTime(test))).to.include(text));
    }
  });
});
