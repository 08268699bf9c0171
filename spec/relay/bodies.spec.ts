import { PassThrough } from 'node:stream';
import { expect } from 'chai';
import { asText, bodyReader } from '../../src/relay/server/bodies.js';
import { errorOf } from './support/wire-client.js';

describe('Reading request bodies', () => {
  const MIB = 1024 * 1024;

  function arriving(read, chunks, answered: Promise<unknown> = Promise.resolve()) {
    const stream: any = new PassThrough();
    const body = read(stream, 64 * MIB, answered);
    chunks.forEach((chunk) => stream.emit('data', chunk));
    return { stream, body };
  }

  it('joins a body that comes a byte at a time', async () => {
    const text = 'grüße '.repeat(200);
    const bytes = [...Buffer.from(text)].map((byte) => Buffer.of(byte));
    const { stream, body } = arriving(bodyReader(asText), bytes);
    stream.end();
    expect(await body).to.equal(text);
  });

  it('turns large bodies away while 256 MiB are arriving, but not small ones, and not afterwards', async () => {
    const [read, mebibyte] = [bodyReader(asText), Buffer.alloc(MIB)];
    const hogs = [1, 2, 3, 4].map(() => arriving(read, Array(64).fill(mebibyte)));
    const whole = (chunk) => {
      const { stream, body } = arriving(read, [chunk]);
      stream.end();
      return body;
    };
    expect(await errorOf(whole(mebibyte))).to.include({ code: 'RELAY_UNAVAILABLE', retryAfterMs: 1000 });
    expect(await whole(Buffer.from('{}'))).to.equal('{}');
    hogs[0].stream.destroy();
    expect((await errorOf(hogs[0].body)).message).to.include('cut short');
    expect(await whole(mebibyte)).to.have.length(MIB);
  });

  it('[F22] keeps a large body off the heap while 24 MiB are being answered, but not a small one', async () => {
    const [read, given, answers] = [bodyReader(asText), [] as string[], [] as any[]];
    for (const [name, bytes] of Object.entries({ a: 8 * MIB, b: 8 * MIB, c: 8 * MIB, d: MIB, small: 2 })) {
      const { stream, body } = arriving(read, [Buffer.alloc(bytes)], new Promise((answer) => answers.push(answer)));
      stream.end();
      body.then(() => given.push(name));
    }
    await new Promise(setImmediate);
    expect(given).to.have.members(['a', 'b', 'c', 'small']);
    answers[1]();
    await new Promise(setImmediate);
    expect(given.at(-1)).to.equal('d');
  });
});
