import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'chai';
import { inWorld } from 'sealstream/testing';
import { bodies, POSTS, refusalOf } from '../../marbles/sending-helpers.js';
import { glassStore } from './receiving/support.js';

/** Alice, whose statements a test can watch, has a session with Bob. */
const acquainted = (test) =>
  inWorld(async (world) => {
    const glass = glassStore();
    const [alice, bob] = [await world.client('alice', { store: glass.store }), await world.client('bob')];
    const got = world.record(bodies(bob)).values;
    // The second is sealed, and so fetches a certificate.
    for (const body of ['first', 'second']) await alice.send('bob', body).then(() => world.advance('10s'));
    got.length = 0;
    await test({ ...world, alice, glass, got });
  });

describe('a send on an idle link', () => {
  it('[S6] leaves after one commit, which holds its record, its ciphertext and its ratchet step', () =>
    acquainted(async ({ alice, glass, intercept }) => {
      const steps: string[] = [];
      glass.fault = (query) =>
        steps.push(...(/COMMIT|INTO (sends|ciphertexts|sessions)/.exec(query)?.slice(0, 1) ?? []));
      intercept({ route: POSTS }, (_, forward) => (steps.push('post'), forward()));
      await alice.send('bob', 'hi');

      expect(steps.slice(0, 5)).to.eql(['INTO sessions', 'INTO sends', 'INTO ciphertexts', 'COMMIT', 'post']);
    }));

  it('is stored, and leaves later, if its ratchet step cannot be', () =>
    acquainted(async ({ alice, glass, advance, got }) => {
      glass.fault = (query) => {
        if (query.includes('INTO sessions')) throw new Error('disk I/O error');
      };
      expect(await refusalOf(alice.send('bob', 'hi'))).to.include({ pending: true });
      glass.fault = () => undefined;
      await advance('10s');

      expect(got).to.eql(['hi']);
    }));

  it('[S7] [S9] settles a repeat at every moment of its way, and stays ahead of later sends', () =>
    acquainted(async ({ alice, advance, got }) => {
      const repeats: Promise<any>[] = [];
      const send = () => repeats.push(alice.send('bob', 'hi', { clientMessageId: 'a' }));
      send();
      await nextTurn();
      const later = alice.send('bob', 'later');
      for (let turn = 0; turn < 200; turn++) await nextTurn().then(send);
      const results = await Promise.all(repeats);
      await later;
      await advance('10s');

      expect(new Set(results.map(({ id }) => id)).size).to.equal(1);
      expect(got).to.eql(['hi', 'later']);
    }));
});
