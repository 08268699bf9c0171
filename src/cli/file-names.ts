import { extname } from 'node:path/posix';

/** Most file systems take 255 bytes. The rest is room for a number. */
const STEM_BYTES = 200;
const EXTENSION_BYTES = 32;
const UNSAFE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}\u206a-\u206f\ufff9-\ufffb<>:"/\\|?*]/gu;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³])\s*(\.|$)/i;

const cut = (text: string, bytes: number): string =>
  text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);

/**
 * The names to try for a peer's file, in order: `photo.jpg`, `photo (2).jpg` and so on. None is a path, is hidden, or
 * reads as a flag.
 */
export function* fileNamesFor(given = ''): Generator<string, never> {
  const plain = given.replace(UNSAFE, '_').replace(/^[\s.~-]+|[\s.]+$/g, '') || 'attachment';
  const name = WINDOWS_DEVICE.test(plain) ? `_${plain}` : plain;
  const extension = extname(name);
  const stem = cut(name.slice(0, name.length - extension.length), STEM_BYTES);
  for (let number = 1; ; number++) yield `${stem}${number > 1 ? ` (${number})` : ''}${cut(extension, EXTENSION_BYTES)}`;
}
