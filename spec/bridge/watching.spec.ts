import { expect } from 'chai';
import { BehaviorSubject, firstValueFrom, lastValueFrom, map, merge, Subject } from 'rxjs';
import { withWindows } from './support.js';

const statusOf = (index: number) => ({ clientMessageId: `m${index}`, state: 'sent' });

describe('watching across the bridge', () => {
  it('shows the statuses and receipts of a send', () =>
    withWindows(async ({ alice, window, record, advance }) => {
      const { page } = await window();
      const [outbox, receipts] = [record(page.outbox$), record(page.receipts$)];
      const received = firstValueFrom(alice.consume());
      const { clientMessageId } = await page.send('alice', 'hi');
      await advance('5s');
      await alice.markRead([await received]);
      await advance('5s');

      expect(outbox.values.map(({ state }) => state)).to.eql(['pending', 'sent', 'delivered', 'read']);
      expect(receipts.values.at(-1)).to.deep.include({ kind: 'read', clientMessageIds: [clientMessageId] });
      expect(await firstValueFrom(page.sendStatus(clientMessageId))).to.eql({
        clientMessageId,
        state: 'read',
        to: 'alice',
      });
    }));

  it('carries ephemeral messages, diagnostics and the connection as the client has them', () =>
    withWindows(async ({ alice, bob, window, record, advance, offline }) => {
      const { page } = await window();
      const streams = ['ephemeral$', 'diagnostics$', 'connection$'];
      await advance('1s');
      const [near, far] = [bob, page].map((client) => streams.map((name) => record(client[name])));
      await advance('1s');
      await alice.send('bob', 'typing', { ephemeral: true });
      await advance('1s');
      offline(bob, '5s');
      await advance('30s');

      expect(near[0].values).to.have.length(1);
      expect(far.map(({ values }) => values)).to.eql(near.map(({ values }) => JSON.parse(JSON.stringify(values))));
    }));

  it('loses nothing of a burst of 10,000 events, and completes after the last', () =>
    withWindows(async ({ bob, window, advance }) => {
      const outbox$ = new Subject();
      const { page } = await window({ ...bob, outbox$ });
      const count = lastValueFrom(page.outbox$.pipe(map((_, index) => index + 1)));
      await advance('1s');
      for (let index = 0; index < 10_000; index++) outbox$.next(statusOf(index));
      outbox$.complete();
      expect(await count).to.equal(10_000);
    }));

  it('holds a bounded backlog for a page that does not read, and tells it what it missed', () =>
    withWindows(async ({ bob, window, record, advance }) => {
      const outbox$ = new Subject();
      const { page, pagePort, hostPort } = await window({ ...bob, outbox$ });
      const [seen, faults] = [record(page.outbox$), record(page.faults$)];
      await advance('1s');
      pagePort.freeze();
      for (let index = 0; index < 15_000; index++) outbox$.next(statusOf(index));
      await advance('1s');
      expect(hostPort.posted.filter(({ type }) => type === 'next')).to.have.length(64);

      pagePort.start();
      await advance('1s');
      expect(seen.values).to.have.length(10_064);
      expect(seen.values.at(-1)).to.eql(statusOf(14_999));
      expect(faults.values.map(({ code }) => code)).to.eql(['BRIDGE_OVERFLOW']);
      expect(faults.values[0].message).to.include('missed 4936 of outbox$');
    }));

  it('skips to the latest state for such a page, with no fault', () =>
    withWindows(async ({ bob, window, record, advance }) => {
      const connection$ = new BehaviorSubject<object>({ state: 'connected' });
      const { page } = await window({ ...bob, connection$ });
      const [seen, faults] = [record(page.connection$), record(page.faults$)];
      await advance('1s');
      for (let index = 0; index < 1000; index++) connection$.next({ state: 'reconnecting', reason: `r${index}` });
      await advance('1s');
      expect([seen.values.length, seen.values.at(-1).reason, faults.values]).to.eql([65, 'r999', []]);
    }));

  it("lets go of the host's stream when the page unsubscribes", () =>
    withWindows(async ({ bob, window, advance }) => {
      const outbox$ = new Subject();
      const subscription = (await window({ ...bob, outbox$ })).page.outbox$.subscribe();
      await advance('1s');
      expect(outbox$.observed).to.equal(true);
      subscription.unsubscribe();
      await advance('1s');
      expect(outbox$.observed).to.equal(false);
    }));

  for (const [cause, end] of Object.entries({
    'the page closes': ({ page }) => page.close(),
    'the host unsubscribes': ({ exposed }) => exposed.unsubscribe(),
    'the client closes': (_, bob) => bob.close(),
  })) {
    it(`completes every observable when ${cause}`, () =>
      withWindows(async ({ bob, window, advance }) => {
        const opened = await window();
        const { page } = opened;
        const streams = Object.keys(page).filter((key) => key.endsWith('$'));
        const all$ = merge(page.consume(), page.groups.changes$, ...streams.map((key) => page[key]));
        const ended = Promise.all([lastValueFrom(page.connection$), lastValueFrom(all$)]);
        await advance('1s');
        await end(opened, bob);
        expect((await ended)[0]).to.include({ state: 'stopped' });
      }));
  }
});
