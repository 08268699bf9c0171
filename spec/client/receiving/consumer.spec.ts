import { expect } from 'chai';
import { firstValueFrom, take } from 'rxjs';
import { inWorld } from 'sealstream/testing';
import { accountIdOf } from '../../../src/wire/account-name.js';
import { storeFailed } from '../../../src/store/sql.js';
import {
  bodies,
  codes,
  glassStore,
  IDENTIFIED,
  latest,
  MIDDLE,
  numbered,
  refusalOf,
  sendAll,
  tamper,
  watch,
} from './support.js';

const busy = () => Promise.reject(new Error('busy'));

describe('taking messages', () => {
  it('[F1] handles 50 messages once and in order, through a watcher and two consumers', () =>
    inWorld(async ({ client, record, advance }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      const [watched, faults] = [record(bob.messages$.pipe(bodies)), record(bob.faults$)];
      await sendAll(alice, 'bob', numbered(50));
      await advance('1m');
      expect(watched.values).to.eql([]);
      expect(faults.values.map(({ code }) => code)).to.eql(['NO_CONSUMER']);
      expect(faults.values[0].message).to.contain('consume()');

      const handled = [];
      const save = async ({ body }) => void handled.push(body);
      record(bob.consume(save).pipe(take(20)));
      await advance('1m');
      expect(handled).to.eql(numbered(20));
      record(bob.consume(save));
      await advance('1m');
      expect(handled).to.eql(numbered(50));
      expect(watched.values).to.eql(numbered(50));
      expect(faults.values).to.have.length(1);
    }));

  it('warns a watcher that comes after the messages, unless a consumer comes with it', () =>
    inWorld(async ({ client, record, advance }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      const faults = record(bob.faults$.pipe(codes));
      await sendAll(alice, 'bob', ['a', 'b']);
      await advance('1s');
      bob.messages$.subscribe().unsubscribe();
      await advance('1s');
      expect(faults.values).to.eql([]);
      record(bob.messages$);
      await advance('1s');
      expect(faults.values).to.eql(['NO_CONSUMER']);
    }));

  it('refuses a second consumer, and keeps the first', () =>
    inWorld(async ({ client, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      expectObservable(bob.consume().pipe(bodies)).toBe('a');
      expectObservable(bob.consume()).toBe('#', {}, { code: 'CONSUMER_EXISTS' });
      await alice.send('bob', 'a');
    }));

  it('hands over every kind of body exactly as it was sent', () =>
    inWorld(async (world) => {
      const [alice, bob] = [await world.client('alice'), await world.client('bob')];
      const sent = ['', new Uint8Array(), '\ufeff\0é😀', 'half \ud83d', new Uint8Array(128 * 1024).fill(255)];
      const { read } = watch(world, bob);
      await sendAll(alice, 'bob', sent);
      await world.advance('1s');
      expect(read).to.eql(sent);
    }));

  it('[F5] delivers 50 good messages at once behind 150 that fail', () =>
    inWorld(async (world) => {
      const { client, advance, intercept } = world;
      const [alice, bob] = [await client('alice', IDENTIFIED), await client('bob', { autoStart: false })];
      const mend = tamper(world, alice, undefined, Infinity);
      await sendAll(alice, 'bob', numbered(50, 'corrupt'));
      mend();
      const mendAgain = tamper(world, alice, () => 'bm8gZW52ZWxvcGUgYXQgYWxs', Infinity);
      await sendAll(alice, 'bob', numbered(50, 'garbage'));
      mendAgain();
      await sendAll(alice, 'bob', [...numbered(50, 'throws'), ...numbered(50)]);

      intercept({ client: alice }, 'hung');
      const { read, faults } = watch(world, bob, ({ body }) => body.startsWith('throws') && busy());
      bob.startRelaySubscription();
      await advance('1ms');
      expect(read).to.eql(numbered(50));
      for (const code of ['DECRYPTION_FAILED', 'INVALID_ENVELOPE', 'HANDLER_FAILED'])
        expect(
          faults.filter((fault) => fault === code),
          code,
        ).to.have.length(50);
    }));

  it("gives up on a peer's receipt at its hook's tenth failure, and holds back no message", () =>
    inWorld(async (world) => {
      const attempts = [];
      const hooks = { onReceipt: ({ kind }, { attempt }) => kind === 'delivered' && attempts.push(attempt) && busy() };
      const [alice, bob] = [await world.client('alice'), await world.client('bob', { hooks })];
      const [{ read }] = [watch(world, bob), watch(world, alice)];
      await bob.send('alice', 'hi');
      await world.advance('3s');
      await alice.send('bob', 'behind');
      await world.advance('1ms');
      expect(read).to.eql(['behind']);
      await world.advance('30m');
      expect(attempts).to.eql([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
    }));

  const raise = () => {
    throw new Error('broken');
  };
  for (const [name, misbehave] of Object.entries({
    throws: raise,
    rejects: busy,
    hangs: () => new Promise(() => {}),
  })) {
    it(`[F6] lives on when the handler, the batch hooks and the logger each ${name}`, () =>
      inWorld(MIDDLE, async (world) => {
        const { client, advance, record } = world;
        const logger = { warn: misbehave, error: misbehave };
        const hooks = { onBatchStart: misbehave, onBatchEnd: misbehave };
        const [alice, bob] = [await client('alice'), await client('bob', { logger, hooks })];
        const signals = [];
        const save = ({ body }, { signal }) => body === 'stuck' && (signals.push(signal), misbehave());
        const read = record(bob.consume(save).pipe(bodies));
        await sendAll(alice, 'bob', ['stuck', 'later']);

        await advance('121s');
        expect(read.timeline).to.eql([[name === 'hangs' ? 120_000 : 0, 'later']]);
        expect(signals[0].aborted).to.equal(name === 'hangs');
        expect(latest(bob.diagnostics$)).to.include({ pendingMessages: 1, oldestPendingAgeMs: 121_000, failedWork: 1 });
      }));
  }
});

describe('discard', () => {
  for (const state of ['live', 'deferred']) {
    it(`gives up on a ${state} message that keeps failing, for good and with no delivery receipt`, () =>
      inWorld(MIDDLE, async ({ client, record, advance, restart, traffic }) => {
        const [alice, bob] = [await client('alice'), await client('bob')];
        const receipts = record(alice.receipts$);
        const faults = record(bob.faults$);
        if (state === 'live') record(bob.consume(busy));
        const { id } = await alice.send('bob', 'poison');
        await advance('1s');
        if (state === 'deferred') record(bob.consume(busy));
        await advance('10s');
        expect(faults.values[0]).to.include({ code: 'HANDLER_FAILED', messageId: id });

        const failures = faults.values.length;
        await bob.discard(id);
        await advance('5m');
        expect(faults.values).to.have.length(failures);
        expect(latest(bob.diagnostics$)).to.deep.include({ pendingMessages: 0, failedWork: 0, waits: [] });
        const replayed = record(traffic({ client: bob, route: 'frame/durable-message' }));
        const read = record((await restart(bob)).consume());
        await advance('1m');
        expect([...replayed.values, ...read.values]).to.eql([]);
        expect(receipts.values.map(({ kind }) => kind)).to.eql(['relay']);
      }));
  }

  it('works from the handler, passes over an unknown id, and refuses what is no id', () =>
    inWorld(async (world) => {
      const [alice, bob] = [await world.client('alice'), await world.client('bob')];
      const { faults } = watch(world, bob, ({ id }) => bob.discard(id).then(busy));
      await alice.send('bob', 'poison');
      await bob.discard('unknown');
      await world.advance('5m');
      expect(faults).to.eql(['HANDLER_FAILED']);
      expect(await refusalOf(bob.discard(undefined))).to.include({ code: 'INVALID_ARGUMENT' });
    }));
});

describe('diagnostics$', () => {
  it('replays the latest, counts what waits, and completes on close()', () =>
    inWorld(async ({ client, advance, offline }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      const idle = { queueDepth: 0, queueCapacity: 100, pendingMessages: 0, parkedMessages: 0, pendingSends: 0 };
      expect(latest(bob.diagnostics$)).to.include(idle).and.not.to.have.property('oldestPendingAgeMs');
      const ages = [];
      let isComplete = false;
      bob.diagnostics$.subscribe({
        next: (now) => ages.push(now.oldestPendingAgeMs),
        complete: () => (isComplete = true),
      });
      await sendAll(alice, 'bob', ['a', 'b']);
      await advance('2s');
      expect([...new Set(ages)]).to.eql([undefined, 0, 1000, 2000]);

      offline(bob);
      await bob.enqueue('alice', 'later');
      await advance('1ms');
      expect(latest(bob.diagnostics$)).to.include({ pendingMessages: 2, pendingSends: 1 });
      expect(latest(bob.diagnostics$).waits.map(({ kind }) => kind)).to.include('reconnect');
      await bob.close();
      expect(isComplete).to.equal(true);
    }));
});

describe('a store that fails', () => {
  const statements = [
    'INSERT INTO received',
    'FROM prekeys WHERE key_id = ?',
    'INSERT INTO sessions',
    'DELETE FROM pending',
    'COMMIT',
  ];
  for (const statement of statements) {
    it(`[Y5] is failed work, and costs no message and no retry request, at ${statement}`, () =>
      inWorld(MIDDLE, async (world) => {
        const glass = glassStore();
        const [alice, bob] = [await world.client('alice'), await world.client('bob', { store: glass.store })];
        const { read, faults } = watch(world, bob);
        await world.advance('1s');
        glass.fault = (query) => {
          if (query.includes(statement)) throw storeFailed(new Error('disk is full'));
        };
        await sendAll(alice, 'bob', ['a', 'b']);
        await world.advance('10s');
        expect(latest(bob.diagnostics$)).to.include({ failedWork: 2 });
        glass.fault = () => undefined;
        await world.advance('1m');
        expect(read).to.eql(['a', 'b']);
        expect([...new Set(faults)]).to.eql(['STORE_FAILED']);
        expect(latest(bob.diagnostics$)).to.include({ failedWork: 0, pendingMessages: 0 });
      }));
  }

  it("[M4] lets one contact's damaged row hold back nobody else's mail", () =>
    inWorld(async (world) => {
      const { client, advance } = world;
      const glass = glassStore();
      const [alice, carol] = [await client('alice'), await client('carol')];
      const bob = await client('bob', { store: glass.store, autoStart: false });
      glass.run("INSERT INTO contacts VALUES (?, 0, '{')", accountIdOf('alice'));
      await alice.send('bob', 'a');
      await carol.send('bob', 'c');
      const { read, faults } = watch(world, bob);
      bob.startRelaySubscription();
      await advance('1ms');
      expect({ read, faults }).to.eql({ read: ['c'], faults: [] });
      // The pin was in that row, so her key counts as a change.
      await bob.trustIdentity(await firstValueFrom(bob.identityChanges$));
      await advance('1ms');
      expect(read).to.eql(['c', 'a']);
    }));

  it('reports a deferred message whose row is damaged as lost, and goes on', () =>
    inWorld(async (world) => {
      const glass = glassStore();
      const [alice, bob] = [await world.client('alice'), await world.client('bob', { store: glass.store })];
      await sendAll(alice, 'bob', ['a', 'b']);
      await world.advance('1s');
      glass.run("UPDATE pending SET payload = x'00' WHERE seq = 1");
      const { read, faults } = watch(world, bob);
      const frames = world.record(world.traffic({ client: bob, route: 'frame/acknowledge' })).values;
      await world.advance('1s');
      expect({ read, faults }).to.eql({ read: ['b'], faults: ['MESSAGE_LOST'] });
      expect(frames.flatMap(({ body }: any) => body?.messageIds ?? [])).to.have.length(2);
    }));

  it('reports a failing message whose row is damaged as lost, when the Relay offers it again', () =>
    inWorld(async (world) => {
      const glass = glassStore();
      const [alice, bob] = [await world.client('alice'), await world.client('bob', { store: glass.store })];
      world.record(bob.consume(busy));
      const { id } = await alice.send('bob', 'a');
      await world.advance('1ms');
      glass.run("UPDATE pending SET payload = x'00'");
      const faults = world.record(bob.faults$).values;
      await world.advance('1m');
      expect(faults.map(({ code, messageId }) => [code, messageId])).to.eql([['MESSAGE_LOST', id]]);
      expect(latest(bob.diagnostics$)).to.include({ pendingMessages: 0, failedWork: 0 });
    }));
});
