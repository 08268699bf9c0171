import { expect } from 'chai';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sqliteStore } from '../../../src/platform/node/stores.js';
import { fileOf, read } from '../attachments/support.js';
import { current, entries, failureOf, states, texts, withHistories } from './support.js';

describe('[V6] erasure', () => {
  let folder: string;
  beforeEach(() => (folder = mkdtempSync(join(tmpdir(), 'sealstream-'))));
  afterEach(() => rmSync(folder, { recursive: true }));

  const onDisk = (name, options = {}) => ({ store: sqliteStore(join(folder, name)), ...options });
  const files = () => readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const holding = (text) =>
    files()
      .filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(text))
      .map(({ name }) => name);
  const attachments = () => files().filter(({ parentPath }) => parentPath !== folder);

  const ways = {
    retracted: [{}, (alice, message) => alice.retract(message)],
    expired: [{ expiresInMs: 120_000 }, () => undefined],
  } as const;

  for (const [way, [options, erase]] of Object.entries(ways)) {
    it(`leaves nothing of what is ${way} in any file, within a minute`, () =>
      withHistories(async ({ device, link, group, say, advance }) => {
        const [alice, bob, away] = [
          await device('alice', onDisk('alice')),
          await device('bob', onDisk('bob')),
          await device('carol'),
        ];
        await link(alice, onDisk('tablet'));
        const club = await group(alice, [bob, away]);
        await say(away, club, 'hello');
        await away.stop();
        const message = await say(alice, club, 'zebrafish', { ...options, attachments: [fileOf(100, 'zebrafile')] });
        await bob.conversations.markRead(club);
        await read(bob, entries(bob, club)[1].attachments[0]);
        expect(await bob.conversations.search('zebrafish')).to.have.length(1);
        await alice.edit(message, 'zebrafinch');
        await advance('61s');
        expect(await bob.conversations.search('zebrafinch')).to.have.length(1);
        expect([holding('zebrafish'), holding('zebrafinch').length >= 3, attachments().length]).to.eql([[], true, 2]);

        await advance('49s');
        await erase(alice, message);
        await advance('60s');
        expect([holding('zebra'), holding('afinch'), attachments()]).to.eql([[], [], []]);
        expect(await bob.conversations.search('zebrafinch')).to.eql([]);
      }));
  }

  it('takes the retry copy of a disappearing message from a sender without a history', () =>
    withHistories(async ({ device, say, advance }) => {
      const alice = await device('alice', onDisk('alice', { history: false }));
      await device('bob', { autoStart: false });
      await say(alice, 'bob', 'zebrafish', { expiresInMs: 20_000 });
      expect(holding('zebrafish')).not.to.be.empty;
      await advance('70s');
      expect(holding('zebrafish')).to.eql([]);
    }));

  it('answers a later retry request with word that the message is lost, but resends what was only removed', () =>
    withHistories(async ({ devices, say, advance }) => {
      const [alice, bob] = await devices('alice bob');
      await say(alice, 'bob', 'first');
      await bob.stopRelaySubscription();
      const [retracted, removed] = [await say(alice, 'bob', 'retracted'), await say(alice, 'bob', 'removed')];
      await alice.retract(retracted);
      await alice.conversations.remove('bob', [removed.id]);
      bob.sql.run("UPDATE sessions SET record = x'00'");
      bob.startRelaySubscription();
      await advance('5m');
      expect(texts(bob, 'alice')).to.eql(['first', 'removed']);
      expect(bob.faults).to.include('MESSAGE_LOST');
    }));

  it('reaches into the outbox: a retracted message never leaves, and an edited one leaves as it is now', () =>
    withHistories(async ({ device, say, offline, advance }) => {
      const [alice, bob] = [await device('alice', onDisk('alice')), await device('bob', { history: false })];
      await say(alice, 'bob', 'hello');
      await alice.stop();
      offline('alice', '2m');
      await alice.enqueue('bob', 'zebrafish', { attachments: [fileOf(100)] });
      await alice.enqueue('bob', 'zebrafinch');
      alice.startRelaySubscription();
      const [, first, second] = entries(alice, 'bob');
      await alice.retract(first);
      await alice.edit(second, 'zebra');
      await alice.edit(second, 'horse');
      await advance('60s');
      expect([holding('zebra'), attachments()]).to.eql([[], []]);

      await advance('3m');
      expect([bob.got.map(({ body }) => body), bob.updates.map(({ body }) => body)]).to.eql([
        ['hello', 'horse'],
        ['horse'],
      ]);
      expect(states(alice, 'bob')).to.eql(['delivered', 'failed', 'delivered']);
    }));

  for (const place of ['a direct conversation', 'a group']) {
    for (const mishap of ['request-lost', 'response-lost']) {
      it(`posts the old text no more after a try that ended as ${mishap}, in ${place}`, () =>
        withHistories(async ({ device, group, say, intercept, advance }) => {
          const [alice, bob] = [await device('alice'), await device('bob', { history: false })];
          const to = place === 'a group' ? await group(alice, [bob]) : 'bob';
          await say(alice, to, 'hello');
          await say(bob, typeof to === 'string' ? 'alice' : to, 'hello');
          await advance('10s');

          for (const change of [(message) => alice.edit(message, 'horse'), (message) => alice.retract(message)]) {
            const mend = intercept({ client: alice.client }, mishap);
            await alice.enqueue(to, 'zebra');
            await advance('1m');
            await change(entries(alice, to).at(-1));
            mend();
            await advance('5m');
          }
          const shown = mishap === 'request-lost' ? ['horse', ''] : ['zebra', 'zebra'];
          expect(bob.got.map(({ body }) => body)).to.eql(['hello', ...shown]);
          expect(bob.updates.map(({ kind }) => kind)).to.eql(['edit', 'retraction']);
          expect(bob.faults).to.eql([]);
        }));
    }
  }

  for (const history of [true, false]) {
    for (const ending of ['was cancelled by it', 'had failed before']) {
      it(`[V3] does not send a retracted message that ${ending} when its id is repeated, with history: ${history}`, () =>
        withHistories(async ({ device, say, offline, advance }) => {
          const [alice, bob] = [await device('alice', { history }), await device('bob', { history: false })];
          await say(alice, 'bob', 'hello');
          offline('alice', '2m');
          await advance('1s');
          const options = { clientMessageId: 'once', deliverWithinMs: 60_000 };
          const { id } = await alice.enqueue('bob', 'zebra', options);
          if (ending === 'had failed before') await advance('90s');
          await alice.retract({ id, sender: alice, sentTo: 'bob' });
          await advance('5m');

          expect(await alice.enqueue('bob', 'zebra', options)).to.include({ id });
          expect(await failureOf(alice.send('bob', 'zebra', options))).to.include({
            code: 'SEND_CANCELLED',
            clientMessageId: 'once',
          });
          await alice.send('bob', 'horse', options);
          await advance('1m');
          expect(bob.got.map(({ body }) => body)).to.eql(['hello', 'horse']);
        }));
    }
  }

  it('erases what is removed, and lets no update bring it back', () =>
    withHistories(async ({ device, say, advance }) => {
      const [alice, bob] = [await device('alice'), await device('bob', onDisk('bob'))];
      const message = await say(alice, 'bob', 'zebrafish');
      await bob.conversations.remove('alice');
      await alice.edit(message, 'zebrafinch');
      await advance('60s');
      expect([holding('zebra'), current(bob.conversations.list$), bob.updates]).to.eql([[], [], []]);
    }));

  it('goes on in a history that is turned off, and under a hook that keeps failing', () =>
    withHistories(async ({ device, say, advance }) => {
      const hooks = { onMessageDecrypted: () => Promise.reject(new Error('broken')) };
      const [alice, bob] = [await device('alice'), await device('bob', onDisk('bob', { hooks }))];
      const message = await say(alice, 'bob', 'zebrafish');
      await bob.restart({ history: false });
      await alice.retract(message);
      await advance('60s');
      expect([holding('zebra'), bob.updates.length]).to.eql([[], 1]);
    }));
});
