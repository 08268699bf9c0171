import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { expect } from 'chai';
import { SignJWT } from 'jose';
import { filter, map, timer } from 'rxjs';
import { memoryStore } from 'sealstream';
import { inWorld } from 'sealstream/testing';
import { failureOf } from './failure-of.js';

const MIDDLE = { random: () => 0.5 };
const bodies = map(({ body }) => body);

describe('a virtual world', () => {
  it('saves a message whose first two saves fail', () =>
    inWorld(MIDDLE, async ({ client, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      let failures = 2;
      const save = async () => {
        if (failures-- > 0) throw new Error('busy');
      };
      await alice.send('bob', 'hi');
      expectObservable(bob.consume(save).pipe(bodies)).toBe('6s a', { a: 'hi' });
    }));

  it('keeps a client offline for as long as it is told', () =>
    inWorld(MIDDLE, async ({ client, offline, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      offline(bob, '10m');
      await alice.send('bob', 'hi');
      const save = async (_message, { attempt }) => {
        if (attempt <= 2) throw new Error('busy');
      };
      expectObservable(bob.consume(save).pipe(bodies)).toBe('10m 4.5s a', { a: 'hi' });
    }));

  it("makes a handler's RxJS timers virtual, and waits for its real I/O", () =>
    inWorld(async ({ client, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      await alice.send('bob', 'hi');
      const save = () => readFile(new URL(import.meta.url)).then(() => timer(64_000));
      expectObservable(bob.consume(save).pipe(bodies)).toBe('64s a', { a: 'hi' });
    }));

  it('waits for an answer that reaches a handler in slow parts', async () => {
    const server = createServer((_, response) => {
      response.write('sa');
      setTimeout(() => response.end('ved'), 150);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const save = () => fetch(`http://127.0.0.1:${server.address().port}`).then((response) => response.text());
    await inWorld(async ({ client, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      await alice.send('bob', 'hi');
      expectObservable(bob.consume(save).pipe(bodies)).toBe('a', { a: 'hi' });
    }).finally(() => server.close().closeAllConnections());
  });

  it('lets time pass while a handler hangs', () =>
    inWorld(MIDDLE, async ({ client, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob', { handlerTimeoutMs: 10_000 })];
      await alice.send('bob', 'hi');
      const save = (_message, { attempt }) => attempt > 1 || new Promise(() => {});
      expectObservable(bob.consume(save).pipe(bodies)).toBe('12s a', { a: 'hi' });
    }));

  it('links a further device, and tells the devices apart', () =>
    inWorld(async ({ client, offline, expectObservable, record, advance }) => {
      const [alice, phone] = [await client('alice'), await client('bob')];
      const laptop = await client('bob', { linkCode: await phone.devices.createLinkCode() });
      const online = offline(phone);
      await alice.send('bob', 'hi');
      expectObservable(laptop.consume().pipe(bodies)).toBe('a', { a: 'hi' });
      const atPhone = record(phone.consume().pipe(bodies));
      await advance('1m');
      expect(atPhone.values).to.eql([]);
      online();
      await advance('1m');
      expect(atPhone.values).to.eql(['hi']);
    }));

  it('restarts a client on its store, with its wall clock', () =>
    inWorld(async ({ client, restart, jumpWallClock, wallNow, record, advance }) => {
      const [first, bob] = [await client('alice', { store: memoryStore() }), await client('bob')];
      jumpWallClock(first, '-1h');
      const alice = await restart(first);
      const received = record(bob.consume());
      await alice.send('bob', 'hi');
      await advance(0);
      expect(wallNow()).to.equal(Date.UTC(2030, 0, 1));
      expect(received.values.map(({ sentAt }) => sentAt)).to.eql([wallNow() - 3_600_000]);
    }));

  for (const [when, result] of [
    ['returns', () => {}],
    ['resolves', async () => {}],
    ['runs', () => timer(3_600_000)],
  ]) {
    it(`forgets the work of a client that crashes before its handler ${when}`, () =>
      inWorld(async ({ client, crash, restart, record, traffic, advance }) => {
        const [alice, bob] = [await client('alice'), await client('bob')];
        await advance(0);
        const sent = record(
          traffic({ client: bob, route: ['frame/acknowledge', 'frame/ping', 'mailbox', 'delivery'] }),
        );
        const before = record(
          bob.consume(() => (when === 'runs' ? advance('1s').then(() => crash(bob)) : crash(bob), result())),
        );
        await alice.send('bob', 'hi');
        await advance('10m');
        expect([before.values, sent.values]).to.eql([[], []]);

        const after = record((await restart(bob)).consume().pipe(bodies));
        await advance('1m');
        expect(after.values).to.eql(['hi']);
      }));
  }

  it("ends a hook's timers with its client", () =>
    inWorld(async ({ client, crash, at, cold, expectSubscriptions }) => {
      const work = cold('1h |');
      const [alice, bob] = [await client('alice'), await client('bob', { hooks: { onMessageDecrypted: () => work } })];
      await alice.send('bob', 'hi');
      at('5s', () => crash(bob));
      expectSubscriptions(work.subscriptions).toBe('^ 4999ms !');
    }));

  for (const crash of [false, true]) {
    it(`keeps the mail through a ${crash ? 'crash' : 'restart'} of the Relay`, () =>
      inWorld(MIDDLE, async ({ client, restartRelay, offline, record, advance, now }) => {
        const [alice, bob] = [await client('alice'), await client('bob')];
        offline(bob, '30s');
        await alice.send('bob', 'hi');
        const [states, received] = [record(alice.connection$), record(bob.consume())];
        await restartRelay({ downFor: '1m', crash });
        expect([now(), states.values.at(-1).state, received.values]).to.eql([60_000, 'reconnecting', []]);
        await advance('1m');
        expect([states.values.at(-1).state, received.values.length]).to.eql(['connected', 1]);
      }));
  }

  it("applies the Relay's settings", () =>
    inWorld({ relay: { limits: { mailboxMessages: 1 } } }, async ({ client }) => {
      const [alice] = [await client('alice'), await client('bob')];
      await alice.send('bob', 'one');
      expect(await alice.send('bob', 'two').catch(({ code }) => code)).to.equal('MAILBOX_FULL');
    }));

  it("checks a JWT by the world's date", () => {
    const registration = { secret: 's'.repeat(32), issuer: 'app', audience: 'relay' };
    return inWorld({ relay: { registration } }, async ({ client, wallNow, advance }) => {
      const claims = { sub: 'alice', iss: 'app', aud: 'relay', exp: wallNow() / 1000 + 60 };
      const sign = (sub) => () =>
        new SignJWT({ ...claims, sub }).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.from(registration.secret));
      await client('alice', { getIdentityAssertion: sign('alice') });
      await advance('1h');
      expect(await client('bob', { getIdentityAssertion: sign('bob') }).catch(({ code }) => code)).to.equal(
        'ASSERTION_REFUSED',
      );
    });
  });

  it('takes its latency each way', () =>
    inWorld({ latency: '50ms' }, async ({ client, advance, expectObservable, now }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      await alice.send('bob', 'first', { requestReceipt: false });
      await advance('1s');
      expectObservable(bob.consume().pipe(bodies)).toBe([
        [0, 'first'],
        [100, 'second'],
      ]);
      const start = now();
      await alice.send('bob', 'second');
      expect(now() - start).to.equal(100);
    }));

  it('leaves a half-open socket to the pings', () =>
    inWorld(async ({ client, halfOpen, advance, expectObservable }) => {
      const bob = await client('bob');
      await advance(0);
      halfOpen('bob');
      expectObservable(bob.connection$.pipe(map(({ state, reason }) => reason ?? state)), '^ 60s !').toBe([
        ['0s', 'connected'],
        ['60s', 'silent'],
      ]);
    }));

  it('suspends one client only', () =>
    inWorld(MIDDLE, async ({ client, suspend, advance, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      await alice.send('bob', 'first');
      await advance(0);
      suspend(bob, '20s');
      await alice.send('bob', 'second');
      expectObservable(
        bob.consume().pipe(
          bodies,
          filter((body) => body === 'second'),
        ),
      ).toBe('20s a', { a: 'second' });
    }));

  it('passes 90 days without their pings', () =>
    inWorld(async ({ client, fastForward, traffic, record, advance, now }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      const [pings, received] = [record(traffic({ route: 'frame/ping' })), record(bob.consume().pipe(bodies))];
      await fastForward('90d');
      expect(now()).to.equal(90 * 86_400_000);
      expect(pings.values.length).to.be.within(90, 1000);
      await alice.send('bob', 'hi');
      await advance(0);
      expect(received.values).to.eql(['hi']);
    }));

  it('fails on a timer that a handler leaks', async () => {
    const run = inWorld(async ({ client, record, advance }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      record(bob.consume(() => void timer(60_000).subscribe()));
      await alice.send('bob', 'hi');
      await advance('1s');
    });
    expect(await failureOf(run)).to.include('a timer of 60s');
  });

  it('names the stream that failed', async () => {
    const run = inWorld(async ({ client, expectObservable }) => {
      expectObservable((await client('bob')).messages$.pipe(bodies)).toBe('a');
    });
    expect(await failureOf(run)).to.match(/^bob\.messages\$ did not go as expected/);
  });
});
