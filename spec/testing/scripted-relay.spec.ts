import { expect } from 'chai';
import { filter, map } from 'rxjs';
import { subscribeMailbox } from 'sealstream/mailbox';
import { inVirtualTime, message, messages, page, receipt, receipts } from 'sealstream/testing';
import { failureOf } from './failure-of.js';

/** Checks what a subscription with the script does in its first `until`. */
const scripted = (script, activities, timeline, until = '20s') =>
  inVirtualTime({ random: () => 0.5, until }, ({ scriptRelay, expectObservable }) => {
    const relay = scriptRelay(script);
    relay.subscribe();
    expectObservable(relay.watch(...activities)).toBe(timeline);
  });

describe('a scripted Relay', () => {
  it('sends letters as mail, and a group as one burst', () =>
    scripted(
      { sockets: ['1s (abR)'] },
      ['frame', 'socket-ack', 'socket-ack-receipts'],
      [
        ['1s', 'frame a b R'],
        ['1s', 'socket-ack a b'],
        ['1s', 'socket-ack-receipts R'],
      ],
    ));

  it('splits receipts into frames that the wire allows', () =>
    inVirtualTime(async ({ scriptRelay, record, advance }) => {
      const relay = scriptRelay({ sockets: [{ frames: [['1s', receipts(70)]] }] });
      relay.subscribe();
      const handed = record(relay.watch('receipt', 'drop'));
      await advance('2s');
      expect(handed.values).to.eql(Array.from({ length: 70 }, (_, index) => `receipt r${index + 1}`));
      expect(relay.stored()).to.eql([]);
    }));

  it('gives each attempt its socket', () =>
    scripted(
      { sockets: ['refused', 'hung', { opens: '1s', frames: '1s |' }, 'x'], values: { x: { close: 4409 } } },
      ['connect', 'open', 'close', 'drop'],
      [
        ['0s', 'connect'],
        ['0s', 'close 1006'],
        ['0.5s', 'connect'],
        ['10.5s', 'drop'],
        ['11.5s', 'connect'],
        ['12.5s', 'open'],
        ['13.5s', 'close 1001'],
        ['15.5s', 'connect'],
        ['15.5s', 'open'],
        ['15.5s', 'close 4409'],
      ],
    ));

  it('sends raw frames and ephemeral messages, and plays on after a drop', () =>
    scripted(
      { sockets: ['e 999ms x 999ms a'], values: { e: { ephemeral: message('e') }, x: { raw: '{' } } },
      ['accept', 'drop', 'frame', 'work'],
      [
        ['0s', 'frame e'],
        ['0s', 'accept e'],
        ['1s', 'frame raw'],
        ['1s', 'drop'],
        ['2s', 'frame a'],
      ],
    ));

  it('answers as many pings as it is told to', () =>
    scripted(
      { sockets: [{ pongs: 1 }] },
      ['ping', 'drop'],
      [
        ['30s', 'ping'],
        ['60s', 'ping'],
        ['90s', 'drop'],
      ],
      '100s',
    ));

  it('serves stored mail in pages', () =>
    scripted(
      { sockets: ['refused', 'hung'], stored: [...messages(150), receipt('R')] },
      ['pull', 'ack'],
      [
        ['2s', 'pull'],
        ['2s', 'ack m1..m100'],
        ['2s', 'pull m100'],
        ['2s', 'ack m101..m150 R'],
      ],
      '3s',
    ));

  for (const [outcome, left] of [
    ['request-lost', ['a']],
    ['response-lost', []],
    ['hung', ['a']],
  ]) {
    it(`leaves ${left.length} stored when an acknowledgment is ${outcome}`, () =>
      inVirtualTime({ random: () => 0.5 }, async ({ scriptRelay, advance }) => {
        const relay = scriptRelay({ sockets: ['refused', 'hung'], pulls: [page(['a'])], acks: outcome });
        relay.subscribe();
        await advance('3s');
        expect(relay.stored()).to.eql(left);
      }));
  }

  it('scripts answers under the real transport', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const pulls = ['5s p', { status: 429, retryAfter: 7 }, { body: 'nonsense' }, '1s #', 'hung'];
      const { transport, watch } = scriptRelay({ pulls, values: { p: page(['a']) } });
      expectObservable(watch('abort')).toBe([['30s', 'abort pull']]);
      expectObservable(transport.pull()).toBe('5s (p|)', { p: page(['a']) });
      expectObservable(transport.pull()).toBe('#', {}, { code: 'RATE_LIMITED', retryAfterMs: 7000 });
      expectObservable(transport.pull()).toBe('#', {}, { code: 'INVALID_RESPONSE' });
      expectObservable(transport.pull()).toBe('1s #', {}, { code: 'RELAY_UNREACHABLE' });
      expectObservable(transport.pull()).toBe('30s #', {}, { code: 'RELAY_UNREACHABLE' });
    }));

  it('gives the events of a subscription, for as long as its marbles say', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay();
      const states$ = relay.subscribe({}, '1s ^ 999ms !').pipe(
        filter((event) => event.type === 'connection'),
        map(({ state }) => state),
      );
      expectObservable(states$).toBe([
        ['1s', 'connecting'],
        ['1s', 'connected'],
      ]);
      expectObservable(relay.watch('drop')).toBe([['2s', 'drop']]);
    }));

  it('fails a test that leaves its own subscription open', async () => {
    const run = inVirtualTime(async ({ scriptRelay, scheduler, advance }) => {
      subscribeMailbox(scriptRelay().transport, { onEnvelope() {}, scheduler }).subscribe();
      await advance('1s');
    });
    expect(await failureOf(run)).to.include('a socket, open since 0s');
  });

  it('fails on a misspelt answer, and does not pass it off as a lost request', async () => {
    expect(await failureOf(scripted({ lookups: 'hang' }, ['pull'], []))).to.include('"hang" is not one of');
  });
});
