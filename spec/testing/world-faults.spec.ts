import { expect } from 'chai';
import { map } from 'rxjs';
import { inWorld } from 'sealstream/testing';
import { failureOf } from './failure-of.js';

/** Alice has written to Bob before, so that a further send is one request. */
const talking = (test) =>
  inWorld({ random: () => 0.5 }, async (world) => {
    const options = { deliveryReceipts: 'off', sealedSender: 'disabled' };
    const [alice, bob] = [await world.client('alice', options), await world.client('bob', options)];
    await alice.send('bob', 'first');
    const received = world.record(bob.consume().pipe(map(({ body }) => body)));
    await world.advance(0);
    const arrivals = () => received.timeline.slice(1).map(([at]) => at);
    const send = () => alice.send('bob', 'hi').catch((error) => error);
    await test({ ...world, alice, bob, arrivals, send });
  });

const SEND = { client: 'alice', route: 'delivery/send' };

describe('faults in a virtual world', () => {
  for (const [fate, endsAt, arrives] of [
    ['request-lost', 0, false],
    ['response-lost', 0, true],
    ['hung', 30_000, false],
  ]) {
    it(`fails a request that is ${fate}`, () =>
      talking(async ({ intercept, send, arrivals, advance, now }) => {
        intercept(SEND, fate);
        expect([(await send()).code, now()]).to.eql(['RELAY_UNREACHABLE', endsAt]);
        await advance('1m');
        expect(arrivals()).to.eql(arrives ? [0] : []);
      }));
  }

  it('answers in place of the Relay, as many times as it is told', () =>
    talking(async ({ intercept, send, arrivals, advance }) => {
      intercept({ ...SEND, times: 1 }, { status: 429, retryAfter: 7 });
      expect(await send()).to.include({ code: 'RATE_LIMITED', retryAfterMs: 7000 });
      await advance('1m');
      expect(arrivals()).to.eql([7000]);
    }));

  it('delays and duplicates, with the newest interceptor first', () =>
    talking(async ({ intercept, send, arrivals, advance, now }) => {
      const seen = [];
      intercept(
        SEND,
        async (_request, forward) => void seen.push([now(), (await forward()).body.results[0].duplicate]),
      );
      intercept(SEND, () => advance('5s').then(() => 'duplicated'));
      await send();
      await advance(0);
      expect(seen).to.eql([
        [5000, false],
        [5000, true],
      ]);
      expect(arrivals()).to.eql([5000]);
    }));

  it('rewrites a request and a response', () =>
    talking(async ({ intercept, send }) => {
      const stop = intercept(SEND, async () => ({ body: { results: [{ expiresAt: 42 }] } }));
      expect((await send()).expiresAt).to.equal(42);
      stop();
      intercept(SEND, (_request, forward) => forward({ posts: 'none' }));
      expect((await send()).code).to.equal('INVALID_REQUEST');
    }));

  for (const [fate, at] of [
    ['request-lost', 500],
    ['response-lost', 0],
    ['duplicated', 0],
    ['hung', 60_500],
  ]) {
    it(`delivers at ${at} ms a message whose frame is ${fate}`, () =>
      talking(async ({ intercept, send, arrivals, advance }) => {
        intercept({ route: 'frame/durable-message', times: 1 }, fate);
        await send();
        await advance('2m');
        expect(arrivals()).to.eql([at]);
      }));
  }

  it('holds frames back behind a delayed one', () =>
    talking(async ({ intercept, send, arrivals, advance }) => {
      intercept({ route: 'frame/durable-message', times: 1 }, () => advance('5s'));
      await send();
      await send();
      await advance('1m');
      expect(arrivals()).to.eql([5000, 5000]);
    }));

  it('logs who sent what, and whether it was sealed', () =>
    inWorld(async ({ client, traffic, record, advance }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      const log = record(traffic({ route: ['delivery', 'sealed'] }));
      record(bob.consume());
      await alice.send('bob', 'hi');
      await advance('1m');
      expect(
        log.values.map(({ at, account, route, sealed, headers }) => [
          at,
          account,
          route,
          sealed,
          'authorization' in headers,
        ]),
      ).to.eql([
        [0, 'alice', 'delivery/send', false, true],
        [3000, 'bob', 'sealed/send', true, false],
      ]);
    }));

  it('gives one trace for one seed, and delivers all under random faults', async () => {
    const traceOf = (seed) =>
      inWorld({ seed }, async ({ client, randomFaults, traffic, record, advance }) => {
        const clients = await Promise.all(['a', 'b', 'c'].map((name) => client(name)));
        const log = record(traffic({ route: ['auth', 'keys', 'mailbox', 'delivery', 'sealed', 'frame'] }));
        const inboxes = clients.map((each) => record(each.consume().pipe(map(({ body }) => body))));
        const heal = randomFaults({ rate: 0.2 });
        for (let round = 0; round < 4; round++) {
          await Promise.all(clients.map((each, index) => each.enqueue(clients[(index + 1) % 3].account, `m${round}`)));
          await advance('10s');
        }
        heal();
        await advance('10m');
        for (const { values } of inboxes) expect(values).to.eql(['m0', 'm1', 'm2', 'm3']);
        return [log.values.map(({ at, account, route }) => `${at} ${account} ${route}`), inboxes];
      });
    const trace = await traceOf(1);
    expect(await traceOf(1)).to.eql(trace);
    expect(await traceOf(2)).not.to.eql(trace);
  });

  const mistakes = {
    'a misspelt route': [({ intercept }) => intercept({ route: 'delivery/sned' }, 'hung'), 'is not among the routes'],
    'a misspelt fate': [({ intercept }) => intercept({}, 'lost'), 'A fate is'],
    'a client that was not awaited': [({ offline }) => offline(Promise.resolve()), 'awaited?'],
    'an interceptor that throws': [
      ({ intercept, client }) => (intercept({}, () => expect.fail('boom')), client('a')),
      'boom',
    ],
  };
  for (const [title, [test, text]] of Object.entries(mistakes)) {
    it(`fails on ${title}`, async () => expect(await failureOf(inWorld(test))).to.include(text));
  }
});
