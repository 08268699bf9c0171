import { expect } from 'chai';
import fc from 'fast-check';
import { decodeBody, encodeBody } from '../../../src/protocol/body.js';
import { readPayload, writePayload } from '../../../src/protocol/content.js';
import { readPlaintext, writePlaintext } from '../../../src/protocol/plaintext.js';
import { content, rawPayload } from './rogue.js';

const check = (...parts) => fc.assert((fc.property as any)(...parts), { seed: 8, numRuns: 500 });
const bytes = fc.uint8Array({ maxLength: 600, size: 'max' });
const plaintexts = fc.record(
  {
    serial: fc.maxSafeNat(),
    ephemeral: fc.boolean(),
    accessKey: fc.uint8Array({ minLength: 16, maxLength: 16 }).map((key) => Buffer.from(key).toString('base64')),
    replaces: fc.array(fc.maxSafeNat(), { maxLength: 6 }),
    payload: bytes,
    capabilities: fc.nat(),
  },
  { noNullPrototype: true },
);

describe('a plaintext', () => {
  it('reads back as written, starts with fresh random bytes, and is padded', () =>
    check(plaintexts, (plaintext) => {
      const written = writePlaintext(plaintext);
      expect(readPlaintext(written)).to.eql(plaintext);
      expect(written.length % 160).to.equal(0);
      expect(written.subarray(0, 16)).not.to.eql(writePlaintext(plaintext).subarray(0, 16));
    }));

  it('is read within its bounds or refused as invalid, however it is cut or changed', () =>
    check(plaintexts, fc.nat(60), fc.nat(255), fc.nat(800), (plaintext, at, byte, length) => {
      const changed = writePlaintext(plaintext)
        .fill(byte, at, at + 1)
        .subarray(0, length);
      let read;
      try {
        read = readPlaintext(changed);
      } catch (error) {
        return void expect(error).to.include({ code: 'INVALID_ENVELOPE' });
      }
      if (read === 'unknown') return void expect(changed[16]).to.be.above(1);
      expect(read.payload.length + 8 * read.replaces.length + 47).to.be.at.most(changed.length);
    }));

  it('is left for a later release when its version is newer', () => {
    expect(readPlaintext(Buffer.alloc(160).fill(2, 16, 17))).to.equal('unknown');
  });
});

describe('a payload', () => {
  const anyUnit = fc.nat(0xffff).map((unit) => String.fromCharCode(unit));

  it('carries any body and any id exactly', () =>
    check(
      fc.oneof(fc.string({ unit: anyUnit }), fc.uint8Array()),
      fc.string({ unit: anyUnit, minLength: 1 }),
      (body, clientMessageId) => {
        const { encoding, bytes } = encodeBody(body);
        const sent: any = content('alice', { encoding, clientMessageId });
        const read: any = readPayload(writePayload(sent, bytes));
        expect([read.content, decodeBody({ encoding, bytes: read.body })]).to.eql([sent, body]);
      },
    ));

  it('is refused when it is noise, any other JSON, or cut short', () => {
    const whole = writePayload(content('alice') as any);
    const cut = fc.nat(whole.length - 1).map((length) => whole.subarray(0, length));
    check(fc.oneof(bytes, fc.json().map(rawPayload), cut), (payload) => readPayload(payload) === undefined);
  });

  it('is refused when any field has another type', () =>
    check(fc.constantFrom(...Object.keys(content(''))), fc.jsonValue(), (field, value) => {
      fc.pre(typeof value !== typeof content('')[field]);
      expect(readPayload(writePayload(content('alice', { [field]: value }) as any))).to.equal(undefined);
    }));
});
