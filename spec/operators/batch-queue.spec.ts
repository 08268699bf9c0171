import { expect } from 'chai';
import { distinctUntilChanged, map, NEVER, noop, of, Subject, take, throwError } from 'rxjs';
import { batchQueue, type BatchQueueView } from '../../src/operators/batch-queue.js';
import { seededRandom } from '../../src/testing/random.js';
import { marbles } from './marbles.js';

/** Capital letters are counted. */
const isCounted = (item: string) => item === item.toUpperCase();
const limits = { capacity: 3, countedPerBatch: 2, isCounted };

function openQueue() {
  const [streams$, bursts$] = [new Subject<Subject<string[]>>(), new Subject<string[]>()];
  const views: BatchQueueView<string>[] = [];
  streams$.pipe(batchQueue(limits)).subscribe((view) => views.push(view));
  streams$.next(bursts$);
  const view = () => views.at(-1)!;
  const shown = () => [view().running.join(''), view().waiting.join(''), view().held];
  return {
    views,
    view,
    shown,
    offer: (items: string) => bursts$.next([...items]),
    restart: () => streams$.next(bursts$),
  };
}

describe('batchQueue', () => {
  // prettier-ignore
  it('[B5] holds a batch until its work has a result', marbles(({ cold, hot, expectObservable, expectSubscriptions }) => {
    const bursts = cold('-a-----b---', { a: [...'ABC'], b: [...'DEF'] });
    const runs =    hot('----x------');
    const work =   cold(    '-----r|');
    const held =        'pq-----r-s-';

    let latest: BatchQueueView<string>;
    runs.subscribe(() => latest.run(() => work).subscribe());
    const held$ = of(bursts).pipe(batchQueue(limits), map((view) => (latest = view).held), distinctUntilChanged());
    expectObservable(held$, '^----------!').toBe(held, { p: 0, q: 3, r: 5, s: 3 });
    expectSubscriptions(bursts.subscriptions).toBe('^----------!');
  }));

  it('[B5] ends a batch before the counted item that is over the limit, also if it bypasses the queue', () => {
    const { view, shown, offer } = openQueue();
    offer('AbC');
    const page = view()
      .run(() => NEVER, [...'xYZwV'])
      .subscribe();
    expect(shown()).to.deep.equal(['xYZw', 'AbC', 4]);

    page.unsubscribe();
    view()
      .run(() => NEVER)
      .subscribe();
    expect(shown()).to.deep.equal(['AbC', '', 2]);
  });

  it('[B5] refuses a second batch, and lets go of one whose work fails or throws', () => {
    const { view, shown, offer } = openQueue();
    const errors: string[] = [];
    const run = (work) =>
      view()
        .run(work)
        .subscribe({ error: ({ message }) => errors.push(message) });
    offer('ABC');
    const first = run(() => NEVER);
    run(() => NEVER);
    expect(shown()).to.deep.equal(['AB', 'C', 3]);

    first.unsubscribe();
    run(() => throwError(() => new Error('failed')));
    offer('D');
    run(() => expect.fail('thrown'));
    expect(errors).to.deep.equal(['batchQueue: a batch is running already', 'failed', 'thrown']);
    expect(shown()).to.deep.equal(['', '', 0]);
  });

  it('[B5] empties the queue for a new stream, and goes on counting the running batch', () => {
    const { view, shown, offer, restart } = openQueue();
    offer('ABC');
    view()
      .run(() => NEVER)
      .subscribe();
    restart();
    expect(shown()).to.deep.equal(['AB', '', 2]);
  });

  it('[B5] reaches its bound and never passes it, whatever is done to it, through old views too', () => {
    const { views, offer, restart } = openQueue();
    const random = seededRandom(1, 'moves');
    const pick = <T>(from: readonly T[]) => from[Math.floor(random() * from.length)];
    const items = () => pick(['A', 'b', 'CdE', 'FGHIJKL']);
    const results$ = new Subject<void>();
    const run = (page?: string[]) =>
      pick(views)
        .run(() => results$.pipe(take(1)), page)
        .subscribe({ error: noop });
    const moves = [() => offer(items()), () => run(), () => run([...items()]), () => results$.next(), restart];
    for (let move = 0; move < 5000; move++) pick(moves)();

    const counts = views.map(({ waiting, running }) => [...waiting, ...running].filter(isCounted).length);
    expect(views.map(({ held }) => held)).to.deep.equal(counts);
    expect(Math.max(...counts)).to.equal(limits.capacity + limits.countedPerBatch);
  });
});
