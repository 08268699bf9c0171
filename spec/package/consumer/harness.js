import { map, timer } from 'rxjs';
import { inWorld } from 'sealstream/testing';

const arrivesAt = (marbles) =>
  inWorld(async ({ client, expectObservable }) => {
    const [alice, bob] = [await client('alice'), await client('bob')];
    await alice.send('bob', 'a');
    const slowly = () => timer(60_000);
    expectObservable(bob.consume(slowly).pipe(map(({ body }) => body))).toBe(marbles);
  });

/** One test that passes and one that must fail, for any runner's `it`. */
export function declareTests(it) {
  it('a right marble', () => arrivesAt('60s a'));
  it('a wrong marble', () => arrivesAt('59s a'));
}
