import { expect } from 'chai';
import { BehaviorSubject, NEVER, Subject } from 'rxjs';
import { connectClient, exposeClient } from 'sealstream/bridge';
import { caller } from '../../src/bridge/page-commands.js';
import { CODECS } from '../../src/bridge/values.js';
import { checked } from '../../src/wire/codec.js';
import { failureOf } from './support.js';

describe('Blobs, streams and signals across the bridge', () => {
  const codecs: any = CODECS;
  const { group } = codecs;
  let close: () => unknown;
  // `groups.addMembers` stands in for a command that takes and gives such things.
  beforeEach(() => (codecs.group = checked('anything', () => true)));
  afterEach(() => ((codecs.group = group), close()));

  async function across(command: (...args: any[]) => unknown): Promise<(...args: any[]) => Promise<any>> {
    const { port1, port2 } = new MessageChannel();
    const exposed = exposeClient({ account: 'bob', deviceId: 1, groups: { addMembers: command } } as any, port1);
    close = () => exposed.unsubscribe();
    return (await connectClient(port2)).groups.addMembers;
  }

  function endless() {
    const source: any = { pulls: 0 };
    source.cancelled = new Promise((cancel) => {
      source.stream = new ReadableStream({ pull: (chunks) => chunks.enqueue(Uint8Array.of(source.pulls++)), cancel });
    });
    return source;
  }

  it('lets the host read the ranges of a Blob that it wants, and brings a stream back whole', async () => {
    const echo = await across(async ({ attachments }) =>
      new Blob([await attachments[1].slice(5, 300_000).arrayBuffer()]).stream(),
    );
    const bytes = Uint8Array.from({ length: 300_000 }, (_, index) => index % 251);
    const stream = await echo({ attachments: [new Blob(['other']), new Blob([bytes.slice(0, 7), bytes.slice(7)])] });
    expect(Buffer.from(await new Response(stream).arrayBuffer()).equals(bytes.subarray(5))).to.equal(true);
  });

  it("fails the host's read of a Blob when the page leaves", async () => {
    let reading;
    const stuck = { size: 1, type: '', slice: () => (close(), { arrayBuffer: () => new Promise(() => {}) }) };
    const take = await across((file) => (reading = file.slice(0, 1).arrayBuffer()));
    expect(await failureOf(take(stuck))).to.include({ code: 'BRIDGE_INTERRUPTED' });
    expect(await failureOf(reading)).to.be.instanceOf(Error);
  });

  it('reads only a little ahead of the page, and cancels the source with the page', async () => {
    const source = endless();
    const reader = (await (await across(async () => source.stream))()).getReader();
    for (let chunk = 0; chunk < 20; chunk++) expect((await reader.read()).value).to.eql(Uint8Array.of(chunk));
    await reader.cancel();
    await source.cancelled;
    expect(source.pulls).to.be.below(30);
  });

  it("aborts the host's signal and fails the stream when the page's signal aborts", async () => {
    const [source, controller] = [endless(), new AbortController()];
    let given;
    const download = await across(async (_, options) => ((given = options), source.stream));
    const stream = await download('id', { signal: controller.signal, offset: 3 });
    controller.abort(new Error('enough'));

    expect((await failureOf(stream.getReader().read())).message).to.equal('enough');
    await source.cancelled;
    expect([given.offset, given.signal.aborted]).to.eql([3, true]);
  });

  it('fails a stream that the bridge cuts short', async () => {
    const stream = await (await across(async () => endless().stream))();
    close();
    expect(await failureOf(new Response(stream).arrayBuffer())).to.include({ code: 'BRIDGE_INTERRUPTED' });
  });
});

describe('commands through an outage', () => {
  for (const [repeats, expected] of [
    [false, ['waiting 1', 'waiting 2']],
    [true, ['under way', 'waiting 1', 'waiting 2']],
  ] as const) {
    it(`[E7] enter the next session in call order, ${repeats ? 'after those that are repeated' : 'and once'}`, async () => {
      const [sent, answers$] = [[] as unknown[], new Subject<any>()];
      const sessions$ = new BehaviorSubject<any>({ request: () => NEVER });
      const call = caller(sessions$, { repeats });
      const outcome = (work: Promise<unknown>) =>
        work.then(
          () => 'done',
          ({ code }) => code,
        );

      const outcomes = [
        call('enqueue', ['alice', 'under way']),
        call('send', ['alice', 'typing', { ephemeral: true }]),
        call('devices.remove', [2]),
      ];
      sessions$.next(undefined);
      outcomes.push(call('enqueue', ['alice', 'waiting 1']), call('enqueue', ['alice', 'waiting 2']));
      sessions$.next({ request: (_, [, body]) => (sent.push(body), answers$) });
      answers$.next({ value: { clientMessageId: 'id' } });
      answers$.complete();

      const cut = 'BRIDGE_INTERRUPTED';
      expect(await Promise.all(outcomes.map(outcome))).to.eql([repeats ? 'done' : cut, cut, cut, 'done', 'done']);
      expect(sent).to.eql(expected);
    });
  }
});
