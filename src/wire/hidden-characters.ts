import { invalidArgument } from '../core/errors.js';

/** What shows as nothing or as a blank: format characters, fillers, and every space but the ordinary one. */
const HIDDEN = /(?! )[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc\u{1d159}]/u.source;

const ZWNJ = '\\u200c';
const ZWJ = '\\u200d';
const PICTURE = '\\p{Extended_Pictographic}';
const VIRAMA = '[\\u094d\\u09cd\\u0a4d\\u0acd\\u0b4d\\u0bcd\\u0c4d\\u0ccd\\u0d4d\\u0dca\\u0f84\\u1039\\u103a\\u17d2]';
const CURSIVE = '(?=\\p{L})[\\p{sc=Arabic}\\p{sc=Syriac}\\p{sc=Nko}\\p{sc=Mongolian}]';
/** Alef, dal, reh, waw and their kin never join the next letter, so a non-joiner after one changes nothing. */
const JOINS_NEXT = `(?![\\u0621-\\u0625\\u0627\\u0629\\u062f-\\u0632\\u0648\\u0698])${CURSIVE}`;
const tags = (code: string): string =>
  String.fromCodePoint(...[...code].map((letter) => 0xe0000 + letter.charCodeAt(0)));

/** The places in which such a character changes what is shown. */
const NEEDED = [
  // Emoji: the choice of text or picture, keycaps, joined sequences, and the flags of England, Scotland and Wales.
  `(?<=${PICTURE})[\\ufe0e\\ufe0f]`,
  '(?<=[#*0-9])\\ufe0f(?=\\u20e3)',
  `(?<=${PICTURE}[\\ufe0f\\p{Emoji_Modifier}]?)${ZWJ}(?=${PICTURE})`,
  `(?<=\\u{1f3f4})(?:${['gbeng', 'gbsct', 'gbwls'].map(tags).join('|')})\\u{e007f}`,
  // The scripts of South Asia: whether consonants merge.
  `(?<=${VIRAMA})[${ZWNJ}${ZWJ}]`,
  `(?<=\\p{L})[${ZWNJ}${ZWJ}](?=${VIRAMA})`,
  // Cursive scripts: letters kept apart, as in Persian, and a joined form at the end of a word.
  `(?<=${JOINS_NEXT}\\p{Mn}{0,3})${ZWNJ}(?=${CURSIVE})`,
  `(?<=${JOINS_NEXT})${ZWJ}(?!\\p{L})`,
  // Variant forms of a letter, and the narrow space before a Mongolian suffix.
  '(?<=\\p{sc=Han})[\\ufe00-\\ufe02\\u{e0100}-\\u{e01ef}]',
  '(?<=(?=\\p{L})\\p{sc=Mongolian})[\\u180b-\\u180f\\u202f]',
];

const NEEDED_OR_HIDDEN = new RegExp(`${NEEDED.join('|')}|(${HIDDEN})`, 'gu');

const escape = (character: string): string =>
  character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

const reveal = (text: string): string =>
  text.replace(NEEDED_OR_HIDDEN, (match, hidden?: string) => (hidden === undefined ? match : escape(hidden)));

/** Text in quotes for an error, as a JSON string in which invisible characters and odd spaces are escaped too. */
export const quoted = (text: string): string => reveal(JSON.stringify(text));

/** Refuses a name that would pass for another. This is for new accounts only: one that exists keeps its name. */
export function checkNewName(name: string): void {
  if (reveal(name) === name) return;
  throw invalidArgument(`A new account name cannot hold an invisible character or an unusual space: ${quoted(name)}`);
}
