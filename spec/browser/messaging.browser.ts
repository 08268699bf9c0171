import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { sqliteStore } from 'sealstream';
import { BROWSERS } from './support/browsers.js';
import { onStage, until } from './support/stage.js';

for (const browser of BROWSERS) {
  describe(`a page and a Node client, in ${browser}`, () => {
    it(
      '[E2] meet, exchange sealed mail and receipts, form a group, and see one safety number',
      onStage(browser, async ({ tab, alice, node, site, tap }) => {
        const bob = await tab({ key: 'correct horse' });
        await bob.evaluate(`consume(), client.send('alice', 'the first secret', { clientMessageId: 'first' })`);
        await bob.evaluate(`client.sendStatus('first').subscribe(({ state }) => (window.progress = state)), 0`);
        await until(() => alice.received.length === 1);
        await alice.markRead(alice.received);
        await alice.send('bob', 'héllo 👋');
        await until(() => bob.evaluate(`progress === 'read' && received.length === 1`));
        await bob.evaluate(`client.send('alice', Uint8Array.of(0, 255))`);
        await until(() => alice.received.length === 2);

        expect(alice.bodies()).to.eql(['the first secret', Uint8Array.of(0, 255)]);
        expect([alice.received[1].arrivedSealed, await bob.evaluate('received[0].arrivedSealed')]).to.eql([true, true]);
        expect(await bob.evaluate(`client.safetyNumber('alice')`)).to.equal(await alice.safetyNumber('bob'));

        const carol = await node('carol');
        const { groupId } = await bob.evaluate(
          `client.groups.create({ title: 'Ward 3', members: ['alice', 'carol'] })`,
        );
        await bob.evaluate(`client.send({ groupId: '${groupId}' }, 'to the group')`);
        await until(() => alice.received.length === 3 && carol.received.length === 1);
        await carol.send({ groupId }, 'from carol');
        await until(() => site.saved.length === 2);

        expect(site.saved).to.eql(['héllo 👋', 'from carol']);
        expect([...alice.faults, ...carol.faults, ...(await bob.evaluate('faults'))]).to.eql([]);
        const sent = tap.connections.map((connection) => connection.sent).join('');
        expect(sent)
          .to.include('POST /v1/')
          .and.not.match(/first secret|to the group|Ward 3|correct horse/);
        // The manual says so: a page cannot choose its connections.
        const requestsOf = ({ sent }) => sent.split(/(?=(?:POST|GET|OPTIONS) \/v1\/)/);
        const mixes = (requests) =>
          requests.some((r) => /^POST \S+sealed/.test(r)) && requests.some((r) => /^authorization:/im.test(r));
        expect(tap.connections.map(requestsOf).some(mixes)).to.equal(true);
      }),
    );

    it(
      '[E2] link devices in both directions',
      onStage(browser, async ({ tab, alice, node, site }) => {
        const bob = await tab();
        const bobInNode = await node('bob', { linkCode: await bob.evaluate('client.devices.createLinkCode()') });
        const aliceInPage = await tab({
          name: 'alice',
          account: 'alice',
          linkCode: await alice.devices.createLinkCode(),
        });
        await bob.evaluate('consume()');
        await aliceInPage.evaluate(`client.send('bob', 'hello')`);

        await until(() => site.saved.length === 1 && bobInNode.received.length === 1 && alice.received.length === 1);
        expect([...site.saved, ...bobInNode.bodies(), alice.received[0].sentTo]).to.eql(['hello', 'hello', 'bob']);
      }),
    );

    it(
      '[E2] answer each other’s retry requests',
      onStage(browser, async ({ tab, node, site, later }) => {
        const folder = mkdtempSync(join(tmpdir(), 'sealstream-backup-'));
        later(() => rmSync(folder, { recursive: true }));
        const carolOn = (file: string) => node('carol', { store: sqliteStore(join(folder, file)) });
        const bob = await tab();
        await bob.evaluate('consume()');
        async function chat(carol, rounds: number) {
          for (let round = 0; round < rounds; round++) {
            const [hers, his] = [carol.received.length, site.saved.length];
            await bob.evaluate(`client.send('carol', 'ping')`);
            await carol.send('bob', 'pong');
            await until(() => carol.received.length > hers && site.saved.length > his);
          }
          await carol.close();
        }
        await chat(await carolOn('live'), 2);
        cpSync(join(folder, 'live'), join(folder, 'backup'));
        await chat(await carolOn('live'), 4);

        // The restored store is behind the ratchet, so neither side can read what the other sends next.
        const carol = await node('carol', { store: sqliteStore(join(folder, 'backup')), autoStart: false });
        await bob.evaluate(`client.send('carol', 'for the restored store')`);
        await carol.send('bob', 'from the restored store');
        carol.startRelaySubscription();
        await until(
          () => carol.bodies().includes('for the restored store') && site.saved.includes('from the restored store'),
        );
        expect(carol.faults).to.include('DECRYPTION_FAILED');
        expect(await bob.evaluate('faults')).to.include('DECRYPTION_FAILED');
      }),
    );

    it(
      'runs hooks, the logger and getIdentityAssertion in the page',
      onStage(browser, async ({ blankTab, alice }) => {
        const bob = await blankTab();
        const refusal = await bob.evaluate(
          `failureOf(() => start({ getIdentityAssertion() { throw new Error('signed out'); } }))`,
        );
        expect(refusal).to.include({ code: 'ASSERTION_REFUSED', cause: 'signed out' });

        await bob.evaluate(`window.log = [], start({
        logger: new (class { warn({ code }) { log.push('warned of ' + code); } error() {} })(),
        hooks: {
          onMessageDecrypted({ body }, { attempt }) {
            log.push(body + ' ' + attempt);
            if (attempt === 1) throw new Error('not yet');
          },
          async onMessageEncrypted({ kind }, { client }) {
            await new Promise((resolve) => setTimeout(resolve));
            if (kind === 'message') log.push((await failureOf(() => client.send('alice', 'from the hook'))).code);
          },
        },
      }).then(() => void client.faults$.subscribe(({ cause }) => log.push(cause.message)))`);
        await alice.send('bob', 'hello');
        await until(() => bob.evaluate('log.length === 4'));
        await bob.evaluate(`client.send('alice', 'approved')`);

        expect(await bob.evaluate('log')).to.eql([
          'hello 1',
          'warned of HANDLER_FAILED',
          'not yet',
          'hello 2',
          'REENTRANT_CALL',
        ]);
      }),
    );

    it(
      'carries on from a store in memory after close()',
      onStage(browser, async ({ blankTab, alice, site }) => {
        const bob = await blankTab();
        await bob.evaluate('window.store = sealstream.memoryStore(), start({ store })');
        expect(await bob.evaluate('failureOf(() => start({ store }))')).to.include({ code: 'STORE_LOCKED' });
        await bob.evaluate('client.close()');
        expect(await bob.evaluate(`failureOf(() => client.send('alice', 'late'))`)).to.include({
          code: 'CLIENT_CLOSED',
        });
        await alice.send('bob', 'while closed');

        await bob.evaluate('start({ store }).then(() => consume())');
        await until(() => site.saved.length === 1);
        expect(await bob.evaluate('storedBytes()')).to.equal('');
      }),
    );
  });
}
