import { expect } from 'chai';
import fc from 'fast-check';
import { hasPhrases, phrasesOf, wordsOf } from '../../../src/core/words.js';
import { fileOf } from '../attachments/support.js';
import { withHistories } from './support.js';

const FOUND = {
  'Die Straße ist naß': ['strasse', 'STRASSE', 'STRAẞE', 'nass die', ' Straße! '],
  'Un café à Besançon': ['cafe', 'CAFÉ', 'cafe\u0301', 'besancon'],
  '我明天去北京开会。': ['北京', '京', '开会 明天'],
  コーヒーを飲みます: ['コーヒー', 'ｺｰﾋｰ', '飲み'],
  ฉันชอบกินข้าว: ['กิน'],
  '서울에서 만나요': ['서울'],
  'ΟΔΟΣ Ερμού': ['οδός', 'ερμου'],
  'İstanbul, Łódź, Tromsø': ['istanbul', 'lodz', 'tromso'],
  'שָׁלוֹם مُحَمَّد': ['שלום', 'محمد'],
  'the ﬁnal soft\u00adware, don’t 🎉': ['final', 'ｆｉｎａｌ', 'software', "don't", '🎉'],
  'cats AND "dogs" OR NEAR(birds) words:x*': ['AND', '"dogs', 'NEAR(birds', 'words:x*', '-cats', '^or'],
};
const NOT_FOUND = [
  '',
  '   ',
  '"',
  '*',
  '%',
  '京北',
  'stras',
  'strasse cafe',
  'cats OR mice',
  'conversation: 1',
  '\0',
  '\ud800',
  "'; DROP TABLE entries; --",
];

describe('search', () => {
  const withTexts = (test) =>
    withHistories(async (world) => {
      const bob = await world.device('bob');
      await Promise.all(Object.keys(FOUND).map((text) => bob.enqueue('bob', text)));
      await test(
        async (text, options?) => (await bob.conversations.search(text, options)).map(({ body }) => body),
        bob,
      );
    });

  it('finds words whatever their case, accents and script, and takes the text as text', () =>
    withTexts(async (found) => {
      for (const [text, queries] of Object.entries(FOUND))
        for (const query of queries) expect(await found(query), query).to.eql([text]);
      for (const query of NOT_FOUND) expect(await found(query), query).to.eql([]);
    }));

  it('finds with the index what it finds without one, for any text', () =>
    withTexts(async (found, bob) => {
      const texts = fc.sample(fc.string({ unit: 'grapheme', maxLength: 6 }), { seed: 17, numRuns: 150 });
      await Promise.all(texts.map((text) => bob.enqueue('bob', text)));
      for (const query of texts) {
        const phrases = phrasesOf(query);
        const expected = [...Object.keys(FOUND), ...texts].filter(
          (text) => phrases.length > 0 && hasPhrases(wordsOf(text), phrases),
        );
        expect(await found(query, { limit: 1000 }), query).to.eql(expected.reverse());
      }
    }));

  it('cuts ASCII into the same words, whether or not other text follows', () => {
    const property = fc.property(fc.string({ unit: 'binary-ascii' }), (text) => {
      expect(wordsOf(`${text} é`)).to.equal(`${wordsOf(text)} e`.trim());
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('gives the newest first, within a conversation and a limit, and follows edits', () =>
    withHistories(async ({ devices, group, say, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const club = await group(alice, [bob]);
      const found = async (text, options?) => (await bob.conversations.search(text, options)).map(({ body }) => body);
      const first = await say(alice, 'bob', 'rope one');
      await say(alice, club, 'rope two');
      await say(bob, 'alice', 'three', { attachments: [fileOf(10, 'Rope.jpg')] });
      await say(alice, 'bob', new TextEncoder().encode('rope'));

      expect(await found('rope')).to.eql(['three', 'rope two', 'rope one']);
      expect([
        await found('rope', { in: club }),
        await found('rope', { in: 'alice', limit: 1 }),
        await found('rope', { in: 'carol' }),
      ]).to.eql([['rope two'], ['three'], []]);
      await alice.edit(first, 'knot one');
      await settle();
      expect([await found('rope one'), await found('knot')]).to.eql([[], ['knot one']]);
      await bob.conversations.remove('alice');
      expect(await found('rope')).to.eql(['rope two']);
      bob.sql.run("INSERT INTO entry_words (entry_words) VALUES ('integrity-check')");
    }));
});
