import { expect } from 'chai';
import { timer } from 'rxjs';
import { pullHostedRelayAfterWake } from 'sealstream';
import { inWorld } from 'sealstream/testing';
import { bodies, numbered, refusalOf, sendAll, watch } from './support.js';

const wake = (client, signal?) => pullHostedRelayAfterWake({ client, signal });

async function asleep({ client }, count) {
  const [alice, bob] = [await client('alice'), await client('bob', { autoStart: false })];
  const ids = (await sendAll(alice, 'bob', numbered(count))).map(({ id }) => id);
  return { alice, bob, ids };
}

describe('a pull after a wake', () => {
  it('[W1] works one page with no socket, and acknowledges what succeeded in one request', () =>
    inWorld(async (world) => {
      const { bob, ids } = await asleep(world, 3);
      const requests = world.record(world.traffic({ client: bob, route: 'mailbox' }));
      const { read } = watch(world, bob, ({ body }) => body === 'm2' && Promise.reject(new Error('busy')));

      expect(await wake(bob)).to.eql({
        pulled: 3,
        acknowledgedMessageIds: [ids[0], ids[2]],
        failedMessageIds: [ids[1]],
        retainedWork: false,
      });
      await world.advance('5m');
      expect(read).to.eql(['m1', 'm3']);
      expect(requests.values.map(({ route }) => route)).to.eql(['mailbox/pull', 'mailbox/acknowledge']);
    }));

  it('[W1] starts no more work once its signal aborts, and leaves the rest for the next', () =>
    inWorld(async (world) => {
      const { bob, ids } = await asleep(world, 4);
      const controller = new AbortController();
      const { read } = watch(world, bob, ({ body }) => body === 'm2' && controller.abort());

      expect(await wake(bob, controller.signal)).to.deep.include({
        acknowledgedMessageIds: ids.slice(0, 2),
        interrupted: true,
      });
      await world.advance('5m');
      expect(read).to.eql(numbered(2));
      expect(await wake(bob, controller.signal)).to.include({ pulled: 0, interrupted: true });
      expect(await wake(bob)).to.deep.include({ acknowledgedMessageIds: ids.slice(2) });
      expect(read).to.eql(numbered(4));
    }));

  it('[W1] hands each message over once, one at a time and in order, beside a running subscription', () =>
    inWorld(async (world) => {
      const { bob } = await asleep(world, 120);
      const read = world.record(bob.consume(() => timer(10)).pipe(bodies));
      const first = wake(bob);
      bob.startRelaySubscription();
      await Promise.all([first, wake(bob)]);
      await world.advance('1m');
      expect(read.timeline).to.eql(numbered(120).map((body, index) => [10 * (index + 1), body]));
    }));

  it('[W1] rejects with no consumer, from a hook, when closed, and on bad input', () =>
    inWorld(async (world) => {
      const { bob } = await asleep(world, 1);
      expect(await refusalOf(wake(bob))).to.include({ code: 'NO_CONSUMER' });
      expect(await refusalOf(wake({}))).to.include({ code: 'INVALID_ARGUMENT' });
      expect(await refusalOf(wake(bob, 5000))).to.include({ code: 'INVALID_ARGUMENT' });
      let refusal;
      watch(world, bob, async () => (refusal = await refusalOf(wake(bob))));
      await wake(bob);
      expect(refusal).to.include({ code: 'REENTRANT_CALL' });
      await bob.close();
      expect(await refusalOf(wake(bob))).to.include({ code: 'CLIENT_CLOSED' });
    }));

  it("[W2] copies the Relay's word on retained work, and has no such key without it", () =>
    inWorld(async (world) => {
      const { bob } = await asleep(world, 101);
      watch(world, bob);
      expect(await wake(bob)).to.include({ pulled: 100, retainedWork: true });
      expect(await wake(bob)).to.include({ pulled: 1, retainedWork: false });
      world.intercept({ route: 'mailbox/pull' }, { body: { messages: [] } });
      expect(await wake(bob)).to.eql({ pulled: 0, acknowledgedMessageIds: [], failedMessageIds: [] });
    }));

  it('[W3] continues past a page of failed messages in a new process, and starts at the head once the chain ends', () =>
    inWorld(async (world) => {
      const { bob, ids } = await asleep(world, 101);
      const hooks = { onMessageDecrypted: ({ body }) => body !== 'm101' && Promise.reject(new Error('busy')) };
      let current = bob;
      const wakeAnew = async () => wake((current = await world.restart(current, { hooks })));

      expect(await wakeAnew()).to.deep.include({ failedMessageIds: ids.slice(0, 100), retainedWork: true });
      expect(await wakeAnew()).to.deep.include({ pulled: 1, acknowledgedMessageIds: [ids[100]] });
      expect(await wakeAnew()).to.deep.include({ pulled: 100, failedMessageIds: ids.slice(0, 100) });
    }));

  it('[W3] starts at the head after a lost acknowledgment, and hands nothing over twice', () =>
    inWorld(async (world) => {
      const { bob } = await asleep(world, 201);
      const pulls = world.record(world.traffic({ client: bob, route: 'mailbox/pull' }));
      const { read } = watch(world, bob);
      await wake(bob);
      world.intercept({ route: 'mailbox/acknowledge', client: bob, times: 1 }, 'request-lost');
      expect(await refusalOf(wake(bob))).to.include({ code: 'RELAY_UNREACHABLE' });
      while ((await wake(bob)).retainedWork);
      expect(pulls.values.map(({ body }) => 'cursor' in body)).to.eql([false, true, false, true]);
      expect(read).to.eql(numbered(201));
    }));
});
