import { expect } from 'chai';
import { accountIdOf, accountName } from '../../src/wire/account-name.js';
import { secretsOf, withDevices } from './groups/support.js';

describe('An account name', () => {
  it('has one spelling', () => {
    expect(['Straße', 'STRASSE', 'ſtrasse', ' STRAẞE '].map(accountName)).to.eql(Array(4).fill('strasse'));
    expect(['ı', 'I'].map(accountName)).to.eql(['ı', 'i']);
  });

  it('may have 128 characters, however long they are once folded, and is then taken again as it is', () => {
    for (const character of ['a', 'ß', 'İ', 'ﬃ', 'ᾷ', '😀']) {
      const name = accountName(character.repeat(128));
      expect(accountName(name)).to.equal(name);
      expect(() => accountName(character.repeat(129))).to.throw('longer than 128');
    }
  });

  it('is left out of a link that it would make too large, whose pins all arrive', () =>
    withDevices(async ({ device, link }) => {
      const alice = await device('alice');
      const { identityKey } = secretsOf(alice);
      const { contacts } = alice.tables();
      for (let count = 0; count < 9000; count++) {
        const name = '😀'.repeat(120) + count;
        contacts.set({ accountId: accountIdOf(name), name, identityKey, trusted: true });
      }
      const pins = (await link(alice)).tables().contacts.all();
      expect(pins.filter(({ trusted }) => trusted)).to.have.length(9000);
    }));
});
