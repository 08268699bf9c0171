import { expect } from 'chai';
import { BehaviorSubject, filter, firstValueFrom, lastValueFrom, take, timer, toArray } from 'rxjs';
import { exposeClient } from 'sealstream/bridge';
import { sessions } from '../../src/bridge/page-session.js';
import { portLink } from '../../src/bridge/port-link.js';
import { remoteClient } from '../../src/bridge/remote-client.js';
import { bodiesOf, testChannel, withWindows } from './support.js';

const BODIES = Array.from({ length: 40 }, (_, index) => `m${index}`);

/** A tab of Bob's, and a backlog that arrives in one batch at `drain()`. No real time passes for the page. */
const withBacklog = (test: (tools: any) => unknown) =>
  withWindows(async (world) => {
    const { alice, bob, advance } = world;
    const { hostPort, pagePort } = testChannel();
    const sessions$ = new BehaviorSubject<any>(undefined);
    const open = exposeClient(bob, hostPort);
    open.add(sessions(portLink(pagePort)).subscribe(sessions$));
    const first = await firstValueFrom(sessions$.pipe(filter(Boolean)));
    const page = remoteClient(first, sessions$, () => {}, { mayTakeAhead: () => true });
    await bob.stopRelaySubscription();
    await Promise.all(BODIES.map((body) => alice.send('bob', body)));
    const drain = () => (bob.startRelaySubscription(), advance('2m'));
    const sentAhead = () => hostPort.posted.filter(({ value }) => value?.isAhead).length;
    performance.now = () => 0;
    try {
      await test({ ...world, page, drain, sentAhead });
    } finally {
      delete (performance as any).now;
      open.unsubscribe();
    }
  });

describe('messages that a quick tab is sent ahead of their turn', () => {
  it('are handled once and in order, with no round trip for each', () =>
    withBacklog(async ({ page, record, drain, sentAhead, bob }) => {
      const [taken, watched] = [record(page.consume()), record(bob.messages$)];
      await drain();
      expect([bodiesOf(taken.values), bodiesOf(watched.values)]).to.eql([BODIES, BODIES]);
      expect(sentAhead()).to.be.above(30);
    }));

  it('wait behind a handler that turns slow', () =>
    withBacklog(async ({ page, record, drain, sentAhead }) => {
      const taken = record(page.consume(({ body }) => (body === 'm10' ? timer(1000) : undefined)));
      const faults = record(page.faults$);
      await drain();
      expect([bodiesOf(taken.values), faults.values, sentAhead() > 0]).to.eql([BODIES, [], true]);
    }));

  it('[M4] go on behind one that fails, which comes again after its wait', () =>
    withBacklog(async ({ page, record, drain }) => {
      const taken = record(
        page.consume(({ body }, { attempt }) => {
          if (body === 'm10' && attempt === 1) throw new Error('Not now');
        }),
      );
      await drain();
      expect(bodiesOf(taken.values)).to.eql([...BODIES.filter((body) => body !== 'm10'), 'm10']);
    }));

  it('[F1] are left for the next consumer when this one leaves', () =>
    withBacklog(async ({ page, bob, record, drain, advance }) => {
      const some = lastValueFrom(page.consume().pipe(take(20), toArray()));
      await drain();
      const rest = record(bob.consume());
      await advance('1s');
      expect([bodiesOf(await some), bodiesOf(rest.values)]).to.eql([BODIES.slice(0, 20), BODIES.slice(20)]);
    }));

  it('[T12] are not started once a handler has called stop()', () =>
    withBacklog(async ({ page, record, drain }) => {
      const taken = record(page.consume(({ body }) => void (body === 'm10' && !taken.values[10] && page.stop())));
      await drain();
      expect(bodiesOf(taken.values)).to.eql(BODIES.slice(0, 11));
      await drain();
      expect(bodiesOf(taken.values)).to.eql(BODIES);
    }));
});
