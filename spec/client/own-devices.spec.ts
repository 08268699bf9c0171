import { expect } from 'chai';
import { accountIdOf } from '../../src/wire/account-name.js';
import { withDevices } from './groups/support.js';

const plaintexts = ({ sql }) =>
  sql.all('SELECT payload FROM payloads').filter(({ payload }) => Buffer.from(payload).includes('a secret')).length;

describe('an account with two devices', () => {
  it('[R7] keeps a sent plaintext until the recipient and the other device have both confirmed it', () =>
    withDevices(async ({ devices, link, settle, record }) => {
      const [phone, bob] = await devices('alice bob');
      const laptop = await link(phone);
      await phone.send('bob', 'hello');
      await settle();
      await laptop.stopRelaySubscription();
      const receipts = record(phone.receipts$);

      await phone.send('bob', 'a secret');
      await settle();
      expect(bob.bodies()).to.include('a secret');
      expect(plaintexts(phone)).to.equal(1);

      laptop.startRelaySubscription();
      await settle();
      expect(plaintexts(phone)).to.equal(0);
      expect(receipts.values.map(({ from }) => from.account)).to.not.include('alice');
    }));

  it('[R7] gets each receipt on both, and takes none for a send of the other device with the same id', () =>
    withDevices(async ({ devices, link, settle, record, traffic }) => {
      const [phone, bob] = await devices('alice bob');
      const laptop = await link(phone);
      await laptop.send('bob', 'from the laptop', { clientMessageId: 'same', requestReceipt: false });
      await settle();
      const posts = record(traffic({ client: bob.client, route: ['delivery/send', 'sealed/send'] }));
      const states = record(laptop.outbox$);

      await phone.send('bob', 'from the phone', { clientMessageId: 'same' });
      await settle();
      const addressed = posts.values.flatMap(({ body }: any) => body.posts.flatMap(({ envelopes }) => envelopes));
      expect(addressed.map(({ deviceId }) => deviceId)).to.eql([1, 2]);
      expect(states.values).to.eql([]);
    }));

  it('[R7] [Y6] holds a receipt for a device that has not been heard from, until it announces itself', () =>
    withDevices(async ({ devices, link, settle }) => {
      const [phone, bob] = await devices('alice bob');
      const laptop = await link(phone);
      const held = () => bob.sql.all("SELECT 1 FROM jobs WHERE queue GLOB 'held:*'").length;
      await bob.send('alice', 'to both', { requestReceipt: false });
      await phone.send('bob', 'hello');
      await settle();
      expect(bob.tables().contacts.get(accountIdOf('alice')).capabilities).to.have.keys('1');
      expect(held()).to.equal(1);

      await laptop.send('bob', 'here I am', { requestReceipt: false });
      await settle();
      expect(bob.sql.all('SELECT 1 FROM jobs')).to.eql([]);
      expect([...phone.faults, ...laptop.faults, ...bob.faults]).to.eql([]);
    }));
});
