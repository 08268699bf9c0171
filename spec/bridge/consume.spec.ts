import { expect } from 'chai';
import { firstValueFrom, lastValueFrom, NEVER, take, timer } from 'rxjs';
import { bodiesOf, failureOf, withWindows } from './support.js';

describe('consuming across the bridge', () => {
  it("acknowledges a message only when the page's handler has finished", () =>
    withWindows(async ({ alice, window, record, advance, traffic }) => {
      const { page } = await window();
      const acks = record(traffic({ client: 'bob', route: ['frame/acknowledge', 'mailbox/acknowledge'] }));
      const acknowledged = () => acks.values.flatMap(({ body }) => body.messageIds);
      const taken = record(page.consume(() => timer(60_000)));
      await alice.send('bob', 'hi');

      await advance('59s');
      expect([acknowledged(), taken.values]).to.eql([[], []]);
      await advance('2s');
      expect(acknowledged()).to.have.length(1);
      expect(bodiesOf(taken.values)).to.eql(['hi']);
    }));

  it('gives a slow page one message at a time, in order', () =>
    withWindows(async ({ alice, window, record, advance }) => {
      const { page, hostPort } = await window();
      const bodies = Array.from({ length: 150 }, (_, index) => `m${index}`);
      const taken = record(page.consume(() => timer(1000)));
      await Promise.all(bodies.map((body) => alice.send('bob', body)));

      await advance('10500ms');
      expect(hostPort.posted.filter(({ value }) => value?.message)).to.have.length(11);
      await advance('150s');
      expect(bodiesOf(taken.values)).to.eql(bodies);
    }));

  it('offers a message again when the handler fails, and keeps what it threw in the page', () =>
    withWindows(async ({ alice, window, record, advance }) => {
      const { page, pagePort } = await window();
      const thrown = new Error('private words');
      const attempts: number[] = [];
      const faults = record(page.faults$);
      const taken = record(page.consume((_, { attempt }) => attempts.push(attempt) === 1 && Promise.reject(thrown)));
      const { id } = await alice.send('bob', 'hi');
      await advance('10s');

      expect([attempts, bodiesOf(taken.values)]).to.eql([[1, 2], ['hi']]);
      expect(faults.values[0]).to.include({ code: 'HANDLER_FAILED', messageId: id, cause: thrown });
      expect(JSON.stringify(pagePort.posted)).not.to.include('private words');
    }));

  for (const [name, handler] of [
    ['with a handler', async () => undefined],
    ['with none', undefined],
  ] as const) {
    it(`takes exactly one message for take(1), ${name}`, () =>
      withWindows(async ({ alice, bob, window, record, advance }) => {
        const { page } = await window();
        for (const body of ['a', 'b', 'c']) await alice.send('bob', body);
        await advance('1s');
        const one = await lastValueFrom(page.consume(handler).pipe(take(1)));
        await advance('1s');
        const rest = record(bob.consume());
        await advance('1s');
        expect(bodiesOf([one, ...rest.values])).to.eql(['a', 'b', 'c']);
      }));
  }

  it('leaves a message for the next page when one closes in the middle of it', () =>
    withWindows(async ({ alice, window, record, advance }) => {
      const first = await window();
      const signals: AbortSignal[] = [];
      record(first.page.consume((_, { signal }) => signals.push(signal) && NEVER));
      await alice.send('bob', 'hi');
      await advance('1s');
      await first.page.close();

      const taken = record((await window()).page.consume());
      await advance('1s');
      expect(signals.map(({ aborted }) => aborted)).to.eql([true]);
      expect(bodiesOf(taken.values)).to.eql(['hi']);
    }));

  it('lets one window consume, and others watch', () =>
    withWindows(async ({ alice, window, record, advance }) => {
      const [first, second] = [await window(), await window()];
      record(first.page.consume());
      const watched = record(second.page.messages$);
      await alice.send('bob', 'hi');
      await advance('1s');
      expect(await failureOf(firstValueFrom(second.page.consume()))).to.include({ code: 'CONSUMER_EXISTS' });
      expect(bodiesOf(watched.values)).to.eql(['hi']);
    }));

  it('frees the consumer slot of a page that died without closing its port, within 12 s', () =>
    withWindows(async ({ alice, bob, window, record, advance }) => {
      const { page, pagePort } = await window();
      page.consume(() => NEVER).subscribe();
      await alice.send('bob', 'hi');
      await advance('1s');
      pagePort.loses = () => true;

      await advance('8s');
      expect(await failureOf(firstValueFrom(bob.consume()))).to.include({ code: 'CONSUMER_EXISTS' });
      await advance('4s');
      const taken = record(bob.consume());
      await advance('1s');
      expect(bodiesOf(taken.values)).to.eql(['hi']);
    }));

  it("aborts the page's signal at handlerTimeoutMs, and ignores that try's late answer", () =>
    withWindows(async ({ alice, client, window, record, advance }) => {
      const { page, hostPort, pagePort } = await window(await client('carol', { handlerTimeoutMs: 5000 }));
      const watched = record(page.messages$);
      const signals: AbortSignal[] = [];
      record(page.consume((_, { signal }) => signals.push(signal) && NEVER));
      await alice.send('carol', 'hi');
      await advance('6s');
      expect(signals.map(({ aborted }) => aborted)).to.eql([true]);

      await advance('2s');
      const { id } = pagePort.posted.find(({ name }) => name === 'consume');
      hostPort.arrive(JSON.stringify({ type: 'done', id, turn: 0, succeeded: true }));
      await advance('1s');
      expect([signals.length, watched.values]).to.eql([2, []]);
    }));

  it('does not run the handler again when only its word of success was lost', () =>
    withWindows(async ({ alice, bob, window, record, advance }) => {
      const { page, pagePort } = await window();
      const [taken, watched] = [record(page.consume()), record(bob.messages$)];
      await advance('1s');
      pagePort.loses = () => true;
      await alice.send('bob', 'hi');
      await advance('12s');
      expect([taken.values.length, watched.values.length]).to.eql([1, 0]);

      pagePort.loses = () => false;
      await advance('30s');
      expect([taken.values.length, watched.values.length]).to.eql([1, 1]);
    }));
});
