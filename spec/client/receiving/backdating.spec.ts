import { expect } from 'chai';
import { withDevices } from '../groups/support.js';

describe('A Relay that reports a date 50 days back, and then the true one', () => {
  it('[K6] [F15] has nothing purged early', () =>
    withDevices(async ({ devices, intercept, settle, advance }) => {
      const mend = intercept({ route: 'keys/status' }, async (_, forward) => {
        const { body } = await forward();
        return { body: { ...body, time: body.time - 50 * 86_400_000 } };
      });
      const [alice, bob] = await devices('alice bob', { sealedSender: 'disabled', deliveryReceipts: 'off' });
      await settle();
      for (const body of ['one', 'two']) await alice.send('bob', body);
      await settle();
      mend();
      await advance('61m');
      expect(bob.sql.all('SELECT seq FROM received')).to.have.length(2);
      expect(alice.sql.all('SELECT serial FROM copies')).to.have.length(2);
    }));
});
