import { useTestBed } from './test-bed.js';
import { Component, computed, inject, InjectionToken, signal } from '@angular/core';
import { TestBed } from '@angular/core/testing';
import { expect } from 'chai';
import { defer, finalize, firstValueFrom, lastValueFrom, NEVER, startWith, Subject } from 'rxjs';
import { provideSealstream, SealstreamError, SealstreamService } from 'sealstream/angular';
import { bodiesOf, failureOf, withWindows } from '../bridge/support.js';

function serviceOver(factory, ...providers) {
  TestBed.configureTestingModule({ providers: [provideSealstream(factory), ...providers] });
  return TestBed.inject(SealstreamService);
}

describe('SealstreamService', () => {
  const errors = useTestBed();

  for (const kind of ['direct', 'bridged']) {
    it(`sends, consumes and shows state over a ${kind} client`, () =>
      withWindows(async ({ alice, bob, window, record, advance }) => {
        const service = serviceOver(async () => (kind === 'direct' ? bob : (await window()).page));
        const { send, consume, status } = service;
        const state = computed(() => [service.account(), service.connection().state, status('m1')()]);
        expect(state()).to.eql([undefined, 'connecting', undefined]);

        record(alice.consume((message) => alice.send('bob', `${message.body} too`)));
        const taken = record(consume(async () => undefined));
        await send('alice', 'hi', { clientMessageId: 'm1' });
        service.diagnostics();
        await advance('5s');
        expect(bodiesOf(taken.values)).to.eql(['hi too']);
        expect(state()).to.eql(['bob', 'connected', 'delivered']);
        expect(service.diagnostics()).to.include({ queueDepth: 0, queueCapacity: 100 });
      }));
  }

  it('has all that a client has, but close', () =>
    withWindows(({ bob }) => {
      const service = serviceOver(() => bob);
      expect(service).to.include.all.keys(Object.keys(bob).filter((key) => key !== 'close'));
      expect(service.groups).to.have.all.keys(Object.keys(bob.groups));
      expect(service.devices).to.have.all.keys(Object.keys(bob.devices));
    }));

  it('takes no message by being injected or watched', () =>
    withWindows(async ({ alice, bob, record, advance }) => {
      const watched = record(serviceOver(() => bob).messages$);
      await alice.send('bob', 'hi');
      await advance('1m');
      expect(watched.values).to.eql([]);
      expect(await firstValueFrom(bob.consume())).to.include({ body: 'hi' });
    }));

  it('lets the factory inject and wait for a login, and holds commands in order until then', () =>
    withWindows(async ({ alice, bob, record, advance }) => {
      const LOGIN = new InjectionToken<Promise<void>>('login');
      const service = serviceOver(() => inject(LOGIN).then(() => bob), { provide: LOGIN, useValue: advance('1h') });
      const received = record(alice.consume());
      await Promise.all(['a', 'b'].map((body) => service.send('alice', body)));
      await advance('1s');
      expect(received.timeline.map(([at, { body }]) => [at, body])).to.eql([
        [3_600_000, 'a'],
        [3_600_000, 'b'],
      ]);
    }));

  it('follows an Observable from one client to the next, and closes the former', () =>
    withWindows(async ({ alice, bob }) => {
      const logins$ = new Subject();
      const service = serviceOver(() => logins$);
      logins$.next(alice);
      expect(service.account()).to.equal('alice');
      logins$.next(bob);
      expect(service.account()).to.equal('bob');
      expect(await failureOf(alice.send('bob', 'hi'))).to.include({ code: 'CLIENT_CLOSED' });
    }));

  it('shows a failed factory in the connection, the faults, consume and every command', async () => {
    const failure = new SealstreamError('UNAUTHORIZED', 'No');
    const service = serviceOver(() => Promise.reject(failure));
    expect(await failureOf(service.send('alice', 'hi'))).to.equal(failure);
    expect(await failureOf(firstValueFrom(service.consume()))).to.equal(failure);
    expect(await firstValueFrom(service.faults$)).to.equal(failure);
    expect(await lastValueFrom(service.messages$, { defaultValue: 'empty' })).to.equal('empty');
    expect([service.connection(), errors]).to.eql([{ state: 'stopped', reason: 'UNAUTHORIZED' }, [failure]]);
  });

  it('refuses a factory that gives no client', async () => {
    expect(await failureOf(serviceOver(async () => undefined).stop())).to.include({ code: 'INVALID_ARGUMENT' });
  });

  it('closes its client and completes its observables with its injector', () =>
    withWindows(async ({ bob }) => {
      const service = serviceOver(() => bob);
      const ended = lastValueFrom(service.consume(), { defaultValue: 'completed' });
      TestBed.resetTestingModule();
      expect(await ended).to.equal('completed');
      for (const each of [service, bob]) {
        expect(await failureOf(each.send('alice', 'hi'))).to.include({ code: 'CLIENT_CLOSED' });
      }
    }));

  it('closes a client that comes after the injector has gone, and refuses the commands that waited', () =>
    withWindows(async ({ bob, advance }) => {
      const refusal = failureOf(serviceOver(() => advance('1s').then(() => bob)).send('alice', 'hi'));
      TestBed.resetTestingModule();
      expect(await refusal).to.include({ code: 'CLIENT_CLOSED' });
      await advance('2s');
      expect(await failureOf(bob.send('alice', 'hi'))).to.include({ code: 'CLIENT_CLOSED' });
    }));

  it('keeps one subscription for a status while a view shows it, and no longer', async () => {
    let open = 0;
    const sendStatus = () =>
      defer(() => (open++, NEVER)).pipe(
        startWith({ state: 'sent' }),
        finalize(() => open--),
      );
    const service = serviceOver(() => ({ consume: () => NEVER, close: async () => undefined, sendStatus }));
    const ids = signal(['a', 'b', 'a']);
    const template = '@for (id of ids(); track $index) {<i>{{ service.status(id)() }}</i>}';
    const fixture = TestBed.createComponent(
      Component({ template })(
        class {
          ids = ids;
          service = service;
        },
      ),
    );
    const collect = async () => {
      await fixture.whenStable();
      for (let round = 0; round < 5; round++) await new Promise((resolve) => setTimeout(() => resolve(gc!())));
    };

    await collect();
    expect([fixture.nativeElement.textContent, open]).to.eql(['sentsentsent', 2]);
    ids.set(['b']);
    await collect();
    expect([fixture.nativeElement.textContent, open]).to.eql(['sent', 1]);
  });
});
