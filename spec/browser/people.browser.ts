import { expect } from 'chai';
import { BROWSERS } from './support/browsers.js';
import { onStage, until } from './support/stage.js';

const CLOSED = `client.groups.list().then(() => false, ({ code }) => code === 'CLIENT_CLOSED')`;

for (const browser of BROWSERS) {
  describe(`people in ${browser}`, () => {
    it(
      '[U1] [U3] are watched and blocked from any tab, through a change of owner',
      onStage(browser, async ({ tab, node, alice }) => {
        const options = { sharePresence: true, deviceName: 'Laptop', key: 'a passphrase' };
        const [owner, other] = [await tab(options), await tab(options)];
        const carol = await node('carol', { sharePresence: true });
        let atAlice;
        alice.presence('bob').subscribe(({ state }) => (atAlice = state));
        await other.evaluate(`void client.presence('carol').subscribe(({ state }) => (window.carol = state))`);
        await other.evaluate(`consume(), client.send('alice', 'hi')`);
        await until(() => atAlice === 'online');

        await owner.close();
        await carol.send('bob', 'from carol');
        await until(() => other.evaluate(`window.carol === 'online'`));
        await other.evaluate(`client.block('alice')`);
        await until(() => atAlice === 'unknown');
        await alice.send('bob', 'from alice');
        await carol.send('bob', 'last');
        await until(() => other.evaluate('received.length === 2'));
        expect(await other.evaluate('received.map(({ body }) => body)')).to.eql(['from carol', 'last']);
        expect(await other.evaluate('client.devices.list().then(([{ name }]) => name)')).to.equal('Laptop');
      }),
    );

    for (const [caller, key] of [
      ['owner', undefined],
      ['owner', 'a passphrase'],
      ['other', 'a passphrase'],
    ] as const) {
      it(
        `[U4] delete their account from the ${caller} tab, which closes every tab and empties a store with ${key ?? 'no key'}`,
        onStage(browser, async ({ tab, alice }) => {
          const tabs = { owner: await tab({ history: true, key }), other: await tab({ history: true, key }) };
          await tabs.owner.evaluate(`client.send('alice', 'zebrafish')`);
          await tabs[caller].evaluate('client.deleteAccount()');
          for (const page of Object.values(tabs)) await until(() => page.evaluate(CLOSED));

          expect(
            await tabs.other.evaluate(
              `storedBytes().then((all) => /zebrafish|identityPrivateKey|encryption/.test(all))`,
            ),
          ).to.equal(false);
          expect(await alice.send('bob', 'hi').catch(({ code }) => code)).to.equal('UNKNOWN_ACCOUNT');
          await (await tab({ account: 'robert' })).evaluate(`client.send('alice', 'again')`);
        }),
      );
    }

    it(
      '[U4] can register anew in the store the moment that an account is deleted',
      onStage(browser, async ({ tab, alice }) => {
        await tab({ key: 'a passphrase' });
        const other = await tab({ key: 'a passphrase' });
        await other.evaluate(`client.deleteAccount().then(() => start({ account: 'robert' }))`);
        await other.evaluate(`client.send('alice', 'again')`);
        await until(() => alice.bodies().includes('again'));
      }),
    );
  });
}
