import { expect } from 'chai';
import { accountName } from '../../src/wire/account-name.js';
import { checkNewName, quoted } from '../../src/wire/hidden-characters.js';

describe('Hidden characters', () => {
  const HIDING = {
    'direction isolates': '\u2068+44 7700\u2069',
    'a direction mark': 'ann\u200e',
    'an override': 'ann\u202egpj',
    'a zero-width space': 'an\u200bn',
    'a soft hyphen': 'an\u00adn',
    'a byte order mark': 'an\ufeffn',
    'a word joiner': 'an\u2060n',
    'a no-break space': 'ann\u00a0lee',
    'a narrow no-break space': '+33\u202f6',
    'an ideographic space': '山田\u3000太郎',
    'a line separator': 'ann\u2028lee',
    'a Hangul filler': '\u3164',
    'a blank Braille cell': 'ann\u2800',
    'a joiner between Latin letters': 'an\u200dn',
    'a non-joiner between digits': '12\u200c3',
    'a joiner after an emoji': '👩\u200d',
    'two joiners': 'क्\u200d\u200dष',
    'a non-joiner after a letter that never joins': 'را\u200cم',
    'a variation selector on a letter': 'ann\ufe0f',
    'tag characters': 'ann\u{e0061}',
    'tags that are no flag': '🏴\u{e0068}\u{e0069}\u{e007f}',
  };
  for (const [what, name] of Object.entries(HIDING)) {
    it(`are refused in a new name, and escaped in errors: ${what}`, () => {
      expect(() => checkNewName(accountName(name))).to.throw(quoted(name));
      expect(quoted(name)).to.match(/\\u[0-9a-f]{4}/);
      expect(JSON.parse(quoted(name))).to.equal(name);
    });
  }

  it('are fine where a script or an emoji needs them', () => {
    const names = [
      'ann lee',
      'علی\u200cرضا',
      'क्\u200dष',
      'ශ්\u200dරී',
      'র\u200d্যাব',
      'അവന്\u200d',
      '葛\u{e0100}城',
      'ᠮᠣᠩᠭᠣᠯ\u202fᠤᠨ',
      '👩🏽\u200d💻',
      '👨\u200d👩\u200d👧',
      '🏳\ufe0f\u200d🌈',
      '❤\ufe0f',
      '1\ufe0f\u20e3',
      '🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}',
    ];
    for (const name of names) {
      checkNewName(accountName(name));
      expect(quoted(name)).to.equal(`"${name}"`);
    }
  });
});
