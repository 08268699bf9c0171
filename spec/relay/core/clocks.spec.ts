import { expect } from 'chai';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../src/core/durations.js';
import { createGroup } from '../support/groups.js';
import { cleanUps } from '../support/server.js';
import { START, virtualRelay } from '../support/virtual-relay.js';
import { postTo, textsOf } from '../support/wire-client.js';

describe("The Relay's time", () => {
  const later = cleanUps();
  const retentionMs = 2 * DAY_MS;
  let relay, node, alice, bob;
  beforeEach(async () => {
    node = relay = await virtualRelay(later, { retentionMs });
    [alice, bob] = [await relay.join('alice'), await relay.join('bob')];
  });

  const signIn = () =>
    Promise.all([alice, bob].map((device) => Object.assign(device, { transport: node.transport }).signIn()));
  const waiting = async () => (await signIn(), (await bob.pull()).messages);

  async function setClock(skewMs) {
    relay.clock.skewMs = skewMs;
    await signIn();
  }

  async function restart({ skewMs = 0, downMs = 0 }) {
    await relay.settle();
    await node.core.close();
    await relay.advance(downMs);
    relay.clock.skewMs = skewMs;
    node = await relay.startNode();
    await signIn();
  }

  const changes = { 'while it runs': setClock, 'at a restart': (skewMs) => restart({ skewMs }) };
  for (const [when, change] of Object.entries(changes)) {
    for (const days of [40, -40]) {
      it(`[F21] keeps mail for just its retention when the clock moves ${days} days ${when}, and back`, async () => {
        await alice.send(bob, ['before']);
        await change(days * DAY_MS);
        await relay.advance(HOUR_MS);
        await signIn();
        await alice.send(bob, ['during']);
        await relay.advance(30 * HOUR_MS);
        await change(0);
        await relay.advance(retentionMs - 31 * HOUR_MS - 1);
        expect(textsOf(await waiting())).to.eql(['before', 'during']);
        expect(await relay.rowCount('accepted_posts')).to.equal(2);
        await relay.advance(MINUTE_MS);
        expect(textsOf(await waiting())).to.eql(['during']);
        await relay.advance(HOUR_MS);
        expect(await waiting()).to.eql([]);
      });
    }

    it(`[F21] dates no message past its sender's certificate for 6 hours after a jump ahead ${when}`, async () => {
      await change(10 * DAY_MS);
      await alice.send(bob, ['at once']);
      await restart({ skewMs: 10 * DAY_MS });
      await alice.send(bob, ['after a restart']);
      await relay.advance(6 * HOUR_MS);
      await signIn();
      await alice.send(bob, ['once clients have heard the new date']);
      expect((await waiting()).map(({ enqueuedAt }) => enqueuedAt)).to.eql([START, START, relay.now()]);
    });
  }

  it('[F21] dates no message past a certificate from while its clock was set back, even after a crash', async () => {
    await setClock(-10 * DAY_MS);
    await alice.call('certificate', {});
    // The first node is not closed, and so has no chance to save its time.
    relay.clock.skewMs = 0;
    node = await relay.startNode();
    await signIn();
    await alice.send(bob, ['under the old certificate']);
    expect((await waiting()).map(({ enqueuedAt }) => enqueuedAt)).to.eql([START - 10 * DAY_MS]);
  });

  it('counts an outage of under a day towards the retention', async () => {
    await alice.send(bob, ['hi']);
    await restart({ downMs: 23 * HOUR_MS });
    await relay.advance(retentionMs - 23 * HOUR_MS);
    expect(await waiting()).to.eql([]);
  });

  it('[F21] brings a node that starts under a wrong date into step with the others', async () => {
    await relay.advance(50 * MINUTE_MS);
    relay.clock.skewMs = -10 * DAY_MS;
    node = await relay.startNode();
    await relay.settle();
    await signIn();
    await alice.send(bob, ['hi'], { deliverWithinMs: 5000 });
    node = relay;
    expect(textsOf(await waiting())).to.eql(['hi']);
  });

  it('[F20] [F21] gives out other message ids after a restore, also once a wrong date has put them ahead', async () => {
    await setClock(365 * DAY_MS);
    await alice.send(bob, ['in the backup']);
    await setClock(0);
    const [{ position }] = await relay.storage.all('SELECT position FROM messages');
    await alice.send(bob, ['after the backup']);
    const seen = (await waiting()).at(-1);
    await relay.storage.write(async (tx) => {
      await tx.all('DELETE FROM messages WHERE position > ?', position);
      await tx.all('UPDATE devices SET last_position = ?', position);
    });
    await relay.advance(MINUTE_MS);
    await alice.send(bob, ['after the restore']);
    expect((await waiting()).at(-1).messageId).not.to.equal(seen.messageId);
  });

  describe('and deliverWithinMs', () => {
    it('[S12] serves a post until then and never after, by a pull or a socket', async () => {
      const [result] = await alice.send(bob, ['soon'], { deliverWithinMs: 5000 });
      await alice.send(bob, ['whenever']);
      expect(result).to.eql({ duplicate: false, expiresAt: START + 5000 });
      await relay.advance(4999);
      expect(textsOf(await waiting())).to.eql(['soon', 'whenever']);
      await relay.advance(1);
      expect(textsOf(await waiting())).to.eql(['whenever']);
      expect(textsOf((await relay.connect(bob)).messages)).to.eql(['whenever']);
    });

    it('[S12] deletes it from behind other mail and frees its quota, without calling it lost', async () => {
      await alice.send(bob, ['whenever']);
      await alice.send(bob, ['large'.repeat(20_000)], { deliverWithinMs: 5000 });
      await relay.advance(HOUR_MS);
      const counters = 'SELECT message_count, message_bytes, expired_count FROM devices WHERE account_id = ?';
      expect(await relay.storage.all(counters, bob.accountId)).to.eql([
        { message_count: 1, message_bytes: 8, expired_count: 0 },
      ]);
      expect([await relay.rowCount('messages'), await relay.rowCount('bodies')]).to.eql([1, 0]);
    });

    it('[S12] holds for a sealed post and a shared one, and never extends the retention', async () => {
      const group = await createGroup(alice, [bob]);
      await relay.call('sendShared', await group.post(alice, [bob], { deliverWithinMs: 5000 }));
      await relay.call('sendSealed', {
        posts: [postTo(bob, 'x', { deliverWithinMs: 5000 })],
        accessKey: bob.accessKey,
      });
      const [{ expiresAt }] = await alice.send(bob, ['long'], { deliverWithinMs: Number.MAX_SAFE_INTEGER });
      expect([expiresAt, (await waiting()).length]).to.eql([START + retentionMs, 3]);
      await relay.advance(5000);
      expect(textsOf(await waiting())).to.eql(['long']);
    });

    it('[S12] at 0 stores nothing, and tells whether the post had been accepted', async () => {
      const [accepted, lost] = [postTo(bob, 'accepted'), postTo(bob, 'lost')];
      await alice.post(accepted);
      const results = await alice.post(
        ...[accepted, lost].map((post) => ({ ...post, envelopes: [], deliverWithinMs: 0 })),
      );
      expect(results).to.eql([
        { duplicate: true, expiresAt: START + retentionMs },
        { refused: { code: 'SEND_EXPIRED' } },
      ]);
    });

    it('[S12] [F21] runs on through a jump of the clock, and through an outage of any length', async () => {
      await alice.send(bob, ['a minute'], { deliverWithinMs: MINUTE_MS });
      await alice.send(bob, ['a day'], { deliverWithinMs: DAY_MS });
      await alice.send(bob, ['whenever']);
      await setClock(10 * DAY_MS);
      expect(await waiting()).to.have.length(3);
      await setClock(0);
      await restart({ downMs: MINUTE_MS });
      expect(textsOf(await waiting())).to.eql(['a day', 'whenever']);
      await restart({ downMs: 3 * DAY_MS });
      expect(textsOf(await waiting())).to.eql(['whenever']);
    });
  });
});
