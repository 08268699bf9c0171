import { expect } from 'chai';
import fc from 'fast-check';
import { config, firstValueFrom } from 'rxjs';
import { SealstreamError } from 'sealstream/bridge';
import { readHostFrame, readPageFrame } from '../../src/bridge/frames.js';
import { decode, encode } from '../../src/bridge/json.js';
import { MEMBER_NAMES } from '../../src/client/members.js';
import { withWindows } from './support.js';

const seed = 7;
const key = fc.oneof(fc.string(), fc.constantFrom('__proto__', 'constructor', 'toString', '$bytes', 'groupId', 'id'));
const json = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 2 }, fc.jsonValue({ maxDepth: 0 }), fc.array(tie('value'), { maxLength: 3 }), tie('map')),
  map: fc.dictionary(key, tie('value'), { maxKeys: 3 }),
})).value;
const mostly = <T>(usual: fc.Arbitrary<T>) => fc.oneof({ arbitrary: usual, weight: 9 }, json);
const id = mostly(fc.nat(8));

/** Frames that are nearly right reach further than noise does, so most are. */
function hostile(types: string[], fields: object) {
  const text = fc
    .record({ type: mostly(fc.constantFrom(...types, '__proto__', 'constructor')), id, ...fields })
    .map((frame) => JSON.stringify(frame));
  const truncated = fc.tuple(text, fc.nat(60)).map(([whole, length]) => whole.slice(0, length));
  const nested = fc.constant(`{"type":"next","id":0,"value":${'['.repeat(20_000)}${']'.repeat(20_000)}}`);
  return fc.oneof({ arbitrary: text, weight: 30 }, truncated, nested, fc.string(), fc.anything());
}

const names = [
  ...MEMBER_NAMES.filter((name) => name !== 'deleteAccount'),
  'consume',
  'close',
  'constructor',
  '__proto__',
];
const fromPage = hostile(['hello', 'pong', 'request', 'request', 'request', 'cancel', 'credit', 'done'], {
  name: mostly(fc.constantFrom(...names)),
  args: mostly(fc.array(json, { maxLength: 3 })),
  turn: id,
  succeeded: mostly(fc.boolean()),
});
const fromHost = hostile(['welcome', 'ping', 'reset', 'next', 'next', 'next', 'error', 'complete'], {
  version: fc.constant(1),
  account: fc.constant('bob'),
  deviceId: fc.constant(1),
  value: json,
  missed: id,
  error: mostly(fc.record({ code: fc.string(), message: fc.string(), retryable: fc.boolean(), name: json })),
});

describe("the bridge's frames", () => {
  const unhandled: unknown[] = [];
  before(() => (config.onUnhandledError = (error) => unhandled.push(error)));
  after(() => (config.onUnhandledError = null));
  afterEach(async () => {
    await new Promise((resolve) => setTimeout(resolve));
    expect(unhandled.splice(0)).to.eql([]);
    expect(Object.keys(Object.prototype)).to.eql([]);
  });

  it('carry any text and any bytes unchanged', () => {
    const body = fc.oneof(
      fc.string({ unit: fc.nat(0xffff).map(String.fromCharCode) }),
      fc.uint8Array({ maxLength: 20_000 }),
    );
    fc.assert(
      fc.property(body, (sent) => void expect(decode(encode({ args: [sent] }))).to.eql({ args: [sent] })),
      { seed },
    );
  });

  it('carry only the bytes of a view, and not the buffer around it', () => {
    const { view } = decode(encode({ view: Buffer.from('key|body|key').subarray(4, 8) })) as any;
    expect(Buffer.from(view.buffer).toString()).to.equal('body');
  });

  it('are refused when ill-formed, and ignored when of an unknown type', () => {
    for (const read of [readPageFrame, readHostFrame]) {
      for (const text of ['', '{', 'null', '{"type":1}', new Uint8Array(1), '{"type":"x","a":{"$bytes":"!"}}']) {
        expect(read(text)).to.eql([{ type: 'refused' }]);
      }
      expect(['{"type":"later"}', '{"type":"constructor"}'].flatMap(read)).to.eql([]);
    }
    expect(readPageFrame('{"type":"done","id":1,"turn":0,"succeeded":"no"}')).to.eql([{ type: 'refused' }]);
    expect(readHostFrame('{"type":"error","id":1,"error":{"code":5}}')).to.eql([{ type: 'refused' }]);
  });

  it('from a hostile page get coded answers, and leave the client working', () =>
    withWindows(async ({ alice, bob, window, advance }) => {
      const answered = new Set();
      await fc.assert(
        fc.asyncProperty(fc.array(fromPage, { minLength: 10, maxLength: 30 }), async (frames) => {
          const { hostPort, pagePort, exposed, page } = await window();
          pagePort.freeze();
          for (const frame of frames) hostPort.arrive(frame);
          await advance('1ms');
          for (const { type, error } of hostPort.posted) answered.add(error?.code ?? type);
          expect(hostPort.posted.filter(({ error }) => error?.code === 'INTERNAL')).to.eql([]);
          exposed.unsubscribe();
          await page.close();
        }),
        { seed, numRuns: 300 },
      );
      expect([...answered]).to.include.members(['next', 'reset', 'INVALID_ARGUMENT', 'UNSUPPORTED']);

      bob.startRelaySubscription();
      await alice.send('bob', 'still here');
      expect(await firstValueFrom((await window()).page.consume())).to.include({ body: 'still here' });
    }));

  it('from a hostile host reach the page as coded errors, never as messages, and it recovers', () =>
    withWindows(async ({ window, advance }) => {
      const codes = new Set();
      await fc.assert(
        fc.asyncProperty(fc.array(fromHost, { minLength: 5, maxLength: 30 }), async (frames) => {
          const { page, pagePort, exposed } = await window();
          const [seen, errors]: any[][] = [[], []];
          const streams = [page.consume((message) => seen.push(message)), page.messages$, page.receipts$, page.outbox$];
          for (const stream of streams) stream.subscribe({ next: (v) => seen.push(v), error: (e) => errors.push(e) });
          const command = page.devices.list().catch((error) => errors.push(error));
          for (const frame of frames) pagePort.arrive(frame);
          await command;
          await advance('2s');

          expect(seen).to.eql([]);
          for (const error of errors) {
            expect(error).to.be.instanceOf(SealstreamError).and.include({ name: 'SealstreamError' });
            codes.add(error.code);
          }
          expect(await page.groups.list()).to.eql([]);
          exposed.unsubscribe();
          await page.close();
        }),
        { seed, numRuns: 150 },
      );
      expect([...codes]).to.include.members(['INVALID_RESPONSE', 'BRIDGE_INTERRUPTED']);
    }));
});
