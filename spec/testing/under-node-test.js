import { describe, it } from 'node:test';
import { map, timer } from 'rxjs';
import { inWorld } from 'sealstream/testing';

const saving = (waitMs, marbles) =>
  inWorld(async ({ client, expectObservable }) => {
    const [alice, bob] = [await client('alice'), await client('bob')];
    await alice.send('bob', 'a');
    expectObservable(bob.consume(() => timer(waitMs)).pipe(map(({ body }) => body))).toBe(marbles);
  });

describe('concurrent worlds', { concurrency: true }, () => {
  it('a wait of 1 s', () => saving(1000, '1s a'));
  it('a wait of 2 s', () => saving(2000, '2s a'));
  it('a wrong marble', () => saving(3000, '4s a'));
});
