import { expect } from 'chai';
import { codeOf, current, entries, texts, unread, withHistories } from './support.js';

const numbers = (from, to) => Array.from({ length: to - from }, (_, index) => String(from + index));
const sendAll = (from, to, bodies) => Promise.all(bodies.map((body) => from.send(to, body)));

describe('live queries', () => {
  it('[V2] emit only for a change of their own result, and keep what did not change', () =>
    withHistories(async ({ devices, say, record, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const [first, second] = [await say(alice, 'bob', 'one'), await say(alice, 'bob', 'two')];
      await say(carol, 'bob', 'hello');
      const [timeline, last, list] = [
        bob.conversations.timeline('alice'),
        bob.conversations.timeline('alice', { limit: 1 }),
        bob.conversations.list$,
      ].map((query$) => record(query$));

      await alice.react(first, '👍');
      await settle();
      await alice.react(first, '👍');
      await bob.conversations.markRead('alice');
      await settle();

      expect([timeline, last, list].map(({ values }) => values.length)).to.eql([2, 1, 2]);
      const [before, after] = timeline.values;
      expect(after[0].reactions).to.eql([{ account: 'alice', emoji: '👍' }]);
      expect(after[1]).to.equal(before[1]).and.include({ id: second.id });
      expect(list.values.map((all) => all.map((each) => `${each.with} ${each.unread}`))).to.eql([
        ['carol 1', 'alice 2'],
        ['carol 1', 'alice 0'],
      ]);
      expect(list.values[1][0]).to.equal(list.values[0][0]);
      expect(list.values[1][1].last).to.equal(list.values[0][1].last);
    }));

  it('[V2] emit once for a commit of many messages, and never what was rolled back', () =>
    withHistories(async ({ devices, record, settle }) => {
      const [alice, bob] = await devices('alice bob', { autoStart: false });
      await sendAll(alice, 'bob', numbers(0, 40));
      const timeline = record(bob.conversations.timeline('alice'));
      bob.startRelaySubscription();
      await settle();
      expect(timeline.values.map(({ length }) => length)).to.eql([0, 40]);

      bob.sql.run("CREATE TRIGGER broken BEFORE INSERT ON jobs BEGIN SELECT RAISE(ABORT, 'broken'); END");
      expect(await codeOf(bob.enqueue('alice', 'never'))).to.equal('STORE_FAILED');
      await settle();
      expect([timeline.values.length, entries(bob, 'alice').length]).to.eql([2, 40]);
    }));

  it('[V2] reach their rows by an index, with no scan and no sort of the history', () =>
    withHistories(async ({ devices, say }) => {
      const [alice, bob] = await devices('alice bob');
      const { id } = await say(alice, 'bob', 'hello');
      const { all, get } = bob.sql;
      const plans: string[] = [];
      const explaining =
        (read) =>
        (query, ...params) => {
          plans.push(...all(`EXPLAIN QUERY PLAN ${query}`, ...params).map(({ detail }) => detail));
          return read(query, ...params);
        };
      Object.assign(bob.sql, { all: explaining(all), get: explaining(get) });
      entries(bob, 'alice', { before: id });
      entries(bob, 'alice');
      current(bob.conversations.list$);
      await bob.conversations.search('hello', { in: 'alice' });
      await bob.conversations.markRead('alice');
      Object.assign(bob.sql, { all, get });

      expect(plans.join()).to.include('entries_in_order').and.include('entries_unread');
      expect(plans.filter((step) => /SCAN entries|TEMP B-TREE FOR ORDER/.test(step))).to.eql([]);
    }));

  it('page by a cursor that outlasts new messages, and the removal of its own', () =>
    withHistories(async ({ devices, record, settle }) => {
      const [alice, bob] = await devices('alice bob');
      await sendAll(alice, 'bob', numbers(0, 60));
      await settle();
      const [oldest] = entries(bob, 'alice');
      expect(oldest.body).to.equal('10');
      const page = record(bob.conversations.timeline('alice', { before: oldest.id, limit: 4 }));

      await alice.send('bob', 'later');
      await bob.conversations.remove('alice', [oldest.id, page.values[0][3].id]);
      await settle();
      expect(page.values.map((all) => all.map(({ body }) => body))).to.eql([numbers(6, 10), numbers(5, 9)]);
      expect(texts(bob, 'alice', { before: oldest.id })).to.eql(numbers(0, 9));
    }));

  it('list the newest conversation first, follow a removed one when it starts again, and complete at close()', () =>
    withHistories(async ({ devices, group, say, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const club = await group(alice, [bob]);
      await sendAll(alice, 'bob', numbers(0, 250));
      const { id } = await say(alice, club, 'to all');
      await say(bob, 'bob', 'a note');
      const seen: any = {};
      const watch = (name, query$) =>
        query$.subscribe({ next: (value) => (seen[name] = value), complete: () => delete seen[name] });
      watch('list', bob.conversations.list$);
      watch('timeline', bob.conversations.timeline('alice'));
      const summary = () => seen.list.map((each) => [each.with, each.unread, each.last?.body]);
      expect(summary()).to.eql([
        ['bob', 0, 'a note'],
        [club, 1, 'to all'],
        ['alice', 250, '249'],
      ]);

      await bob.conversations.remove('alice', [id]);
      await bob.conversations.remove('alice');
      expect([summary().length, seen.timeline, texts(bob, club)]).to.eql([2, [], ['to all']]);
      await bob.conversations.remove(club, [id]);
      await say(alice, 'bob', 'again');
      expect(summary()).to.eql([
        ['alice', 1, 'again'],
        ['bob', 0, 'a note'],
        [club, 0, undefined],
      ]);
      expect([seen.timeline.length, unread(bob)]).to.eql([1, [1, 0, 0]]);

      await bob.close();
      await settle();
      watch('late', bob.conversations.list$);
      expect(seen).to.eql({});
    }));

  it('leave out a damaged row, and go on', () =>
    withHistories(async ({ devices, say }) => {
      const [alice, bob] = await devices('alice bob');
      for (const text of 'abc') await say(alice, 'bob', text);
      bob.sql.run("UPDATE entries SET record = 'damaged' WHERE position = (SELECT min(position) FROM entries)");
      await bob.conversations.markRead('alice');
      expect([texts(bob, 'alice'), unread(bob)]).to.eql([['b', 'c'], [0]]);
    }));

  it('name what is wrong with their input', () =>
    withHistories(async ({ device }) => {
      const { conversations } = await device('bob');
      const refused = [
        [5, {}, /recipient/],
        ['alice', { limit: 0 }, /limit/],
        ['alice', { limit: 10_001 }, /10000/],
        ['alice', { before: 'x' }, /before/],
        ['alice', { after: 'x' }, /Unknown/],
      ];
      for (const [of, options, message] of refused)
        expect(() => current(conversations.timeline(of, options))).to.throw(message);
      const commands = [
        conversations.remove('alice', 'id'),
        conversations.search(5),
        conversations.search('x'.repeat(1025)),
        conversations.export({}),
        conversations.export({ passphrase: '' }),
        conversations.import('text', { passphrase: 'x' }),
        conversations.markRead(),
      ];
      expect(await Promise.all(commands.map(codeOf))).to.eql(commands.map(() => 'INVALID_ARGUMENT'));
    }));
});
