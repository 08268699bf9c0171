// SQLite's tokenizers neither fold `ß` nor split scripts that have no spaces, so text is cut into words here.

/** Accents, the vowel points of Hebrew and Arabic, variation selectors, and what has no width. Other marks spell. */
const IGNORED = /[\u0300-\u036f]|[\u0591-\u05c7](?<=\p{Mn})|[\u064b-\u065f]|\u0640|\p{DI}/gu;
/** Letters that Unicode does not decompose, as people type them on another keyboard. */
const PLAIN: Readonly<Record<string, string>> = { ς: 'σ', ø: 'o', ł: 'l', đ: 'd', ħ: 'h', æ: 'ae', œ: 'oe' };
const NOT_PLAIN = new RegExp(`[${Object.keys(PLAIN).join('')}]`, 'g');

const UNSPACED = ['Han', 'Hira', 'Kana', 'Hang', 'Thai', 'Laoo', 'Khmr', 'Mymr', 'Tibt'].map(
  (script) => `\\p{sc=${script}}`,
);
/** Each character of an unspaced script is a word of its own, and so is each emoji. */
const SINGLE = `[${UNSPACED.join('')}\\p{Extended_Pictographic}\\p{RI}]`;
const WORD = new RegExp(`(?!\\p{P})${SINGLE}|(?:(?!${SINGLE})[\\p{L}\\p{N}\\p{M}])+`, 'gu');

const ASCII = /^\p{ASCII}*$/u;

/** One character can decompose into eighteen. No body in a real language comes near this. */
const MAX_FOLDED_LENGTH = 256 * 1024;

/** The words of a text, without their case and accents, and with one space between them. */
export function wordsOf(text: string): string {
  // The same result, in a quarter of the time.
  if (ASCII.test(text))
    return text
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, ' ')
      .trim();
  // Upper case is what turns `ß` into `ss`.
  const folded = text
    .normalize('NFKD')
    .slice(0, MAX_FOLDED_LENGTH)
    .replace(IGNORED, '')
    .toLowerCase()
    .toUpperCase()
    .toLowerCase();
  const plain = folded.replace(NOT_PLAIN, (letter) => PLAIN[letter] ?? letter).normalize('NFC');
  return plain.match(WORD)?.join(' ') ?? '';
}

/** What a search asks for. Words that were typed with no space between them must be found side by side. */
export const phrasesOf = (query: string): string[] => query.split(/\s+/).map(wordsOf).filter(Boolean);

export const hasPhrases = (words: string, phrases: readonly string[]): boolean =>
  phrases.every((phrase) => ` ${words} `.includes(` ${phrase} `));

/** The words by which a message is found: those of its text, and of the names of its files. */
export function searchableWords({
  body,
  message,
}: {
  body: unknown;
  message: { attachments?: readonly { name?: string }[] };
}): string {
  return wordsOf(
    [typeof body === 'string' ? body : '', ...(message.attachments ?? []).map(({ name }) => name)].join(' '),
  );
}
