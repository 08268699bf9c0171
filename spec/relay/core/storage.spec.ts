import { expect } from 'chai';
import { filter, firstValueFrom } from 'rxjs';
import { hasCode } from '../../../src/core/errors.js';
import { acceptedPosts } from '../../../src/relay/storage/tables.js';
import { openStorage } from '../support/engines.js';
import { errorOf } from '../support/wire-client.js';

describe('Relay storage', () => {
  let storage;
  beforeEach(async () => (storage = await openStorage()));
  afterEach(() => storage.close());

  const put = (tx, id, acceptedAt = 1) => tx.insert(acceptedPosts, [{ id, acceptedAt, expiresAt: 2, leftOut: null }]);
  const stored = async () => (await storage.all('SELECT id FROM accepted_posts ORDER BY id')).map(({ id }) => id);
  const nextEvent = () => firstValueFrom(storage.events$.pipe(filter(({ type }) => type !== 'eventsMissed')));

  it('fails one write of several alone, with its rows and its events', async () => {
    const event = nextEvent();
    const outcomes = await Promise.allSettled([
      storage.write((tx) => put(tx, 'a')),
      storage.write(async (tx) => {
        await put(tx, 'b');
        tx.publish({ type: 'revoked', mailboxes: [1] });
        throw new Error('refused');
      }),
      storage.write((tx) => put(tx, 'c')),
    ]);
    await storage.write(async (tx) => tx.publish({ type: 'revoked', mailboxes: [2] }));
    expect(outcomes.map(({ status }) => status)).to.eql(['fulfilled', 'rejected', 'fulfilled']);
    expect(await stored()).to.eql(['a', 'c']);
    expect(await event).to.eql({ type: 'revoked', mailboxes: [2] });
  });

  it('shows a reader nothing of a write that is then rolled back', async () => {
    let read;
    const writing = storage.write(async (tx) => {
      await put(tx, 'a');
      read = stored();
      await put(tx, 'b');
      throw new Error('refused');
    });
    await errorOf(writing);
    expect(await read).to.eql([]);
  });

  it('codes a failed statement, and runs it again afterwards', async () => {
    await storage.write((tx) => put(tx, 'a'));
    expect(hasCode(await errorOf(storage.write((tx) => put(tx, 'a'))), 'RELAY_UNAVAILABLE')).to.be.true;
    await storage.write((tx) => put(tx, 'b'));
    expect(await stored()).to.eql(['a', 'b']);
  });

  it('keeps every safe integer exactly, in rows and in lists', async () => {
    const [big, next] = [Number.MAX_SAFE_INTEGER - 1, Number.MAX_SAFE_INTEGER];
    await storage.write((tx) => put(tx, 'a', big).then(() => put(tx, 'b', next)));
    const found = await storage.all('SELECT accepted_at AS n FROM accepted_posts WHERE accepted_at = ANY(?)', [big]);
    expect(found).to.eql([{ n: big }]);
  });

  it('refuses work once it is closed', async () => {
    await stored();
    await storage.close();
    expect((await errorOf(stored())).code).to.equal('RELAY_UNAVAILABLE');
    expect((await errorOf(storage.write((tx) => put(tx, 'a')))).code).to.equal('RELAY_UNAVAILABLE');
  });

  it('carries an event of any size', async () => {
    const sent = { type: 'ephemeralPosted', mailbox: 1, message: { envelope: 'A'.repeat(350_000) } };
    const event = nextEvent();
    await storage.write(async (tx) => tx.publish(sent));
    expect(await event).to.eql(sent);
  });
});
