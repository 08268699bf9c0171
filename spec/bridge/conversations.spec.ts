import { expect } from 'chai';
import { exported, imported } from '../client/conversations/support.js';
import { withWindows } from './support.js';

describe('conversations across the bridge', () => {
  it('[V2] follow the history, keep the identity of what did not change, and carry updates and archives', () =>
    withWindows(async ({ client, alice, window, record, advance }) => {
      const { page } = await window(await client('carol', { history: true }));
      const { conversations } = page;
      const [timeline, list, updates] = [conversations.timeline('alice'), conversations.list$, page.updates$].map(
        (each$) => record(each$),
      );
      const theirs = record(alice.updates$);
      const { id } = await alice.send('carol', 'one');
      await alice.send('carol', Uint8Array.of(2), { replyTo: id });
      await advance('5s');
      const [first, second] = timeline.values.at(-1);
      expect(second).to.deep.include({ body: Uint8Array.of(2), replyTo: id });

      await alice.edit({ ...first, sentTo: 'carol' }, 'edited');
      await page.react(first, '👍');
      await conversations.markRead('alice');
      await advance('5s');
      expect(timeline.values.at(-1)[0]).to.deep.include({
        body: 'edited',
        reactions: [{ account: 'carol', emoji: '👍' }],
      });
      expect(timeline.values.at(-1)[1]).to.equal(second);
      const [before, after] = list.values.slice(-2).map(([conversation]) => conversation);
      expect([before.unread, after.unread, before.last === after.last]).to.eql([2, 0, true]);
      expect([updates, theirs].map(({ values }) => values.map(({ kind }) => kind))).to.eql([['edit'], ['reaction']]);
      expect(await conversations.search('EDITED')).to.eql([timeline.values.at(-1)[0]]);

      const archive = await exported(page);
      await conversations.remove('alice', [id]);
      await imported(page, archive);
      await advance('1s');
      expect(timeline.values.at(-1)).to.eql([second]);
    }));
});
