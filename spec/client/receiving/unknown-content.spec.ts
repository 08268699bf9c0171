import { expect } from 'chai';
import { inWorld } from 'sealstream/testing';
import { UNKNOWN_CONTENT_PER_SENDER } from '../../../src/client/limits.js';
import { accountIdOf } from '../../../src/wire/account-name.js';
import { content, payloadOf, rogue, serve } from './rogue.js';
import { glassStore, IDENTIFIED, watch } from './support.js';

const VERSION_AT = 16;
const withVersion = (version) => (bytes) => Uint8Array.from(bytes).fill(version, VERSION_AT, VERSION_AT + 1);

async function scene(world) {
  const glass = glassStore();
  const bob = await world.client('bob', { ...IDENTIFIED, autoStart: false, store: glass.store });
  return { glass, bob, future: await rogue(world, 'future', bob), ...watch(world, bob) };
}

describe('content from a later release', () => {
  it('[Y6] is kept, reported and acknowledged, and the mail behind it flows', () =>
    inWorld(async (world) => {
      const { glass, bob, future, read, faults } = await scene(world);
      const mail = [
        await future.write({ payload: payloadOf({ kind: 'hologram', from: 'future' }) }),
        await future.write({ payload: payloadOf(content('future')), rewrite: withVersion(2) }),
        await future.say('plain'),
      ];

      expect((await serve(world, bob, mail)).acknowledgedMessageIds).to.have.length(3);
      expect(faults).to.eql(['UPGRADE_REQUIRED', 'UPGRADE_REQUIRED']);
      expect(read).to.eql(['plain']);
      await world.restart(bob);
      expect(glass.count('unknown_content')).to.equal(2);
    }));

  it('[Y6] is handled once, by the first release that can read it', () =>
    inWorld(async (world) => {
      const { glass, bob, future } = await scene(world);
      const payload = payloadOf(content('future'), 'from tomorrow');
      await serve(world, bob, [await future.write({ payload, rewrite: withVersion(2) })]);
      // The row as a release would have left it that could not read today's version.
      const [{ plaintext }] = glass.all('SELECT plaintext FROM unknown_content');
      glass.run("UPDATE unknown_content SET reader = 'older', plaintext = ?", withVersion(1)(plaintext));

      const read = [];
      const hooks = { onMessageDecrypted: ({ body, sender }) => read.push([sender.account, body]) };
      const upgraded = await world.restart(bob, { hooks });
      await world.advance('1s');
      await world.restart(upgraded);
      await world.advance('1s');
      expect(read).to.eql([['future', 'from tomorrow']]);
      expect(glass.count('unknown_content')).to.equal(0);
    }));

  it('[Y6] is capped for each sender, and reported lost past the cap', () =>
    inWorld(async (world) => {
      const { glass, bob, future, faults } = await scene(world);
      for (let count = 1; count < UNKNOWN_CONTENT_PER_SENDER; count++)
        glass.run("INSERT INTO unknown_content VALUES (NULL, ?, '', '', x'00')", accountIdOf('future'));
      const unknown = () => future.write({ payload: payloadOf({ kind: 'hologram', from: 'future' }) });

      await serve(world, bob, [await unknown(), await unknown()]);
      expect(faults).to.eql(['UPGRADE_REQUIRED', 'MESSAGE_LOST']);
      expect(glass.count('unknown_content')).to.equal(UNKNOWN_CONTENT_PER_SENDER);
    }));
});
