import { expect } from 'chai';
import fc from 'fast-check';
import { inVirtualTime, message, receipt } from 'sealstream/testing';

const SETTINGS = { seed: 20_300_101, numRuns: 150 };
const MIDDLE = { random: () => 0.5 };

const junk = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom('', -1, 1e308, 'x'.repeat(129), JSON.parse('{"__proto__":{"polluted":true}}')),
);
const name = fc.constantFrom('a', 'b', 'c', '__proto__', 'constructor');

/** Mostly what is given, so that the cases reach past the first check; at times with one field spoiled or missing. */
const spoiled = (sound: fc.Arbitrary<object>) =>
  fc.tuple(sound, fc.nat(20), fc.option(junk, { nil: undefined })).map(([value, index, bad]) => {
    const key = Object.keys(value)[index];
    return key === undefined ? value : { ...value, [key]: bad };
  });

const anyMessage = spoiled(name.map((id) => message(id)));
const anyReceipts = fc.array(spoiled(name.map((id) => receipt(id))), { maxLength: 3 });
const anyFrame = spoiled(
  fc.oneof(
    fc.record({ type: fc.constantFrom('durable-message', 'ephemeral-message', 'toString'), message: anyMessage }),
    fc.record({ type: fc.constant('delivery-receipt'), receipts: anyReceipts }),
  ),
);
const anyPage = spoiled(
  fc.record({
    messages: fc.array(anyMessage, { maxLength: 3 }),
    receipts: anyReceipts,
    nextCursor: name,
    retainedWork: fc.boolean(),
    failedEntries: fc.array(spoiled(fc.record({ messageId: name, reason: name })), { maxLength: 2 }),
  }),
);
const asText = (value: fc.Arbitrary<unknown>) =>
  fc.oneof(
    { weight: 8, arbitrary: value.map((sound) => JSON.stringify(sound)) },
    fc.tuple(value, fc.nat(99)).map(([sound, length]) => JSON.stringify(sound).slice(0, length)),
    junk.map((bad) => JSON.stringify(bad)),
    fc.constant('['.repeat(20_000) + ']'.repeat(20_000)),
  );

/** Whatever the script does, only sound mail reaches the app, each item once, and the good message gets through. */
const survives = (script: object) =>
  inVirtualTime(MIDDLE, async ({ scriptRelay, advance }) => {
    const relay = scriptRelay({ ...script, stored: [message('good')] });
    const [messages, receipts]: any[][] = [[], []];
    relay.subscribe({ onEnvelope: (item) => messages.push(item), onReceipt: (item) => receipts.push(item) });
    await advance('90s');

    for (const { messageId, envelope, enqueuedAt } of messages) {
      expect([messageId, envelope, enqueuedAt].map((field) => typeof field)).to.deep.equal([
        'string',
        'string',
        'number',
      ]);
      expect(messageId.length).to.be.within(1, 128);
    }
    for (const { receiptId, messageIds } of receipts)
      expect([receiptId.length, Array.isArray(messageIds)]).to.deep.equal([43, true]);
    const ids = [...messages.map((item) => item.messageId), ...receipts.map((item) => item.receiptId)];
    expect(ids).to.have.length(new Set(ids).size).and.to.include('good');
    expect({}).not.to.have.property('polluted');
  });

describe('a mailbox, against a hostile Relay', () => {
  it('[C5] [C6] survives any frames', () =>
    fc.assert(
      fc.asyncProperty(fc.array(asText(anyFrame), { maxLength: 6 }), (texts) => {
        const frames = [
          ['0s', texts.map((raw) => ({ raw }))],
          ['1s', { close: 1001 }],
        ];
        return survives({ sockets: [{ frames }, { frames: [['0s', message('good')]] }] });
      }),
      SETTINGS,
    ));

  it('[P7] survives any pages, and any answers to its acknowledgments', () => {
    const answers = (body: fc.Arbitrary<unknown>) =>
      fc.array(fc.record({ status: fc.constantFrom(200, 200, 200, 200, 302, 500), body: asText(body) }), {
        maxLength: 4,
      });
    const anyResult = spoiled(fc.record({ acknowledged: fc.nat(2), receiptsAcknowledged: fc.nat(2) }));
    return fc.assert(
      fc.asyncProperty(answers(anyPage), answers(anyResult), (pulls, acks) =>
        survives({ sockets: Array(5).fill('hung'), pulls, acks }),
      ),
      SETTINGS,
    );
  });
});
