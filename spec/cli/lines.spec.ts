import { Readable } from 'node:stream';
import { expect } from 'chai';
import { linesOf } from '../../src/cli/lines.js';

async function read(chunks) {
  const lines = [];
  try {
    for await (const group of linesOf(Readable.from(chunks))) lines.push(...group.map((l) => `${l.number} ${l.text}`));
  } catch (error) {
    lines.push(error.message);
  }
  return lines;
}

describe('lines of standard input', () => {
  const text = 'one\n\n  twö 😀\u0a0d \nthree';
  const utf16 = () => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
  const forms = {
    LF: Buffer.from(text),
    'CRLF with a byte-order mark': Buffer.from(`\ufeff${text}\n`.replaceAll('\n', '\r\n')),
    CR: Buffer.from(text.replaceAll('\n', '\r')),
    'UTF-16LE': utf16(),
    'UTF-16BE': utf16().swap16(),
  };
  for (const [name, bytes] of Object.entries(forms)) {
    it(`reads ${name} alike, whole or a byte at a time`, async () => {
      const expected = ['1 one', '3   twö 😀\u0a0d ', '4 three'];
      expect(await read([bytes])).to.eql(expected);
      expect(await read([...bytes].map((byte) => Buffer.of(byte)))).to.eql(expected);
    });
  }

  it('gives what comes before a line that is not text, and names that line', async () => {
    for (const bad of [Buffer.from('ok\ncafé\nlater\n', 'latin1'), Buffer.from('ok\na\0b\0\nlater\n')]) {
      const [first, error, ...rest] = await read([bad]);
      expect([first, rest]).to.eql(['1 ok', []]);
      expect(error).to.match(/^Line 2 is not UTF-8 text/);
    }
  });

  it('takes a line of 128 KiB, and refuses a longer one without waiting for its end', async () => {
    const lines = await read([Buffer.from(`${'x'.repeat(131_072)}\n${'x'.repeat(131_073)}\n`)]);
    expect(lines[0]).to.have.length(131_074);
    expect(lines[1]).to.match(/^Line 2 is longer/);
    function* endless() {
      for (;;) yield Buffer.alloc(65_536, 'x');
    }
    expect((await read(endless()))[0]).to.match(/^Line 1 is longer/);
  });
});
