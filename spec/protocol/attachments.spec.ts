import { createCipheriv, createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { FileCipher } from '../../src/protocol/attachments.js';
import { layoutOf, MAX_FILE_BYTES, paddedSize } from '../../src/wire/attachments.js';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest();
const key = Buffer.from(Array.from({ length: 32 }, (_, index) => index));
const content = Buffer.from(Array.from({ length: 300_000 }, (_, index) => index % 251));

/** The format as the manual gives it, on Node's own cipher, and with none of our code. */
function byTheManual() {
  const padded = Buffer.concat([content], 311_296);
  const pieces = [padded.subarray(0, 262_128), padded.subarray(262_128)];
  const list = Buffer.concat(pieces.map(sha256));
  const parts = [...pieces, list].map((piece, index) => {
    const cipher = createCipheriv('aes-256-gcm', key, Buffer.from([...Array(10).fill(0), index, Number(index === 2)]));
    cipher.setAAD(Buffer.from(content.length.toString(16).padStart(16, '0'), 'hex'));
    return Buffer.concat([cipher.update(piece), cipher.final(), cipher.getAuthTag()]);
  });
  return { parts, digest: sha256(list).toString('base64') };
}

describe('the format of attachments', () => {
  it('[D1] is the one in the manual, whose test vector is right', async () => {
    const cipher = new FileCipher({ key: key.toString('base64'), size: content.length });
    const pieces = [content.subarray(0, 262_128), content.subarray(262_128)];
    const encrypted = await Promise.all(pieces.map((piece, index) => cipher.encryptPart(index, piece)));
    const list = await cipher.encryptHashes(Buffer.concat(encrypted.map(({ hash }) => hash)));
    const hashOf = (part) => sha256(part).toString('hex');
    const { parts, digest } = byTheManual();

    expect([...encrypted, list].map(({ part }) => hashOf(part))).to.eql(parts.map(hashOf));
    expect(list.digest).to.equal(digest);
    const manual = readFileSync('docs/attachments.md', 'utf8');
    for (const value of [digest, ...parts.map(hashOf)]) expect(manual).to.include(value);
  });

  it('[D1] pads by at most a sixteenth, in parts that lie end to end and pass a proxy', () => {
    for (let size = 1; size <= MAX_FILE_BYTES; size *= 2) {
      for (const near of [size, size + 1].filter((each) => each <= MAX_FILE_BYTES)) {
        const { lastPart, partBytes, offsetOf, paddedSize: padded } = layoutOf(paddedSize(near));
        expect(padded).to.be.within(near, near + Math.max(1024, near / 16));
        const sizes = Array.from({ length: lastPart + 1 }, (_, index) => partBytes(index));
        expect([Math.min(...sizes) > 16, Math.max(...sizes) < 2 ** 20, partBytes(lastPart + 1)]).to.eql([
          true,
          true,
          0,
        ]);
        expect(sizes.slice(0, -1).reduce((sum, each) => sum + each))
          .to.equal(offsetOf(lastPart))
          .and.equal(padded + 16 * lastPart);
      }
    }
    expect([paddedSize(1), paddedSize(1_000_000), paddedSize(1_010_000)]).to.eql([1024, 1_015_808, 1_015_808]);
  });
});
