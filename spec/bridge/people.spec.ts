import { expect } from 'chai';
import { failureOf, withWindows } from './support.js';

describe('people across the bridge', () => {
  it('are watched, blocked and named, and an account is deleted', () =>
    withWindows(async ({ client, alice, window, record, advance }) => {
      const { page } = await window(await client('carol', { deviceName: 'Desk' }));
      const dave = await client('dave', { sharePresence: true });
      await dave.send('carol', 'hi');
      await advance('1s');
      const [presence, blocked] = [record(page.presence('dave')), record(page.blocked$)];
      await advance('1s');
      await Promise.all([dave.stop(), page.block('alice')]);
      await advance('11s');
      expect(presence.values).to.eql([{ state: 'online' }, { state: 'offline', lastSeenAt: Date.UTC(2030, 0, 1) }]);
      expect(blocked.values).to.eql([[], ['alice']]);
      expect((await page.devices.list())[0]).to.include({ name: 'Desk', lastSeenAt: Date.UTC(2030, 0, 1) });

      await page.deleteAccount();
      expect(await failureOf(page.block('dave'))).to.include({ code: 'CLIENT_CLOSED' });
      expect(await failureOf(alice.send('carol', 'hi'))).to.include({ code: 'UNKNOWN_ACCOUNT' });
    }));
});
