import { expect } from 'chai';
import fc from 'fast-check';
import {
  entryView,
  newEntry,
  withCopy,
  withEdit,
  withReaction,
  withRetraction,
  withState,
} from '../../../src/client/features/conversations/entries.js';
import { messageIdOf } from '../../../src/protocol/ids.js';
import { content, payloadOf, rogue, serve } from '../receiving/rogue.js';
import { comparable, entries, unread, withHistories } from './support.js';

const SEED = 17;
const emoji = fc.constantFrom('👍', '❤️', undefined);
/** Every item at least once, in any order. */
const scrambled = (items: any[]) =>
  fc
    .subarray(items)
    .chain((repeats) => fc.shuffledSubarray([...items, ...repeats], { minLength: items.length + repeats.length }));

describe('[V3] the same updates end in the same timelines', () => {
  it('in any order, however often, and however they are split between two copies that are merged', () => {
    const change = fc.oneof(
      {
        weight: 5,
        arbitrary: fc.tuple(fc.constantFrom('a', 'b', 'c'), emoji).map(
          ([account, emoji]) =>
            (entry, version) =>
              withReaction(entry, { account, emoji, version }),
        ),
      },
      {
        weight: 5,
        arbitrary: fc
          .string()
          .map((body) => (entry, version) => withEdit(entry, { at: Number(version), version }, body)),
      },
      {
        weight: 3,
        arbitrary: fc
          .constantFrom('sent', 'failed', 'delivered', 'read' as const)
          .map((state) => (entry) => withState(entry, state)),
      },
      { weight: 1, arbitrary: fc.constant(withRetraction) },
    );
    const original = newEntry({ id: 'id', body: 'first' } as any, 'key', 'pending');
    const after = (updates) => updates.reduce((entry, update) => update(entry), original);
    const cases = fc.array(change, { maxLength: 9 }).chain((changes) => {
      const updates = changes.map((apply: any, index) => (entry) => apply(entry, String(index)));
      return fc.tuple(fc.constant(updates), scrambled(updates), fc.nat(updates.length));
    });
    fc.assert(
      fc.property(cases, ([updates, mixed, cut]) => {
        const merged = withCopy(after(mixed.slice(0, cut)), after(mixed.slice(cut)));
        for (const entry of [after(mixed), merged]) expect(entryView(entry)).to.eql(entryView(after(updates)));
      }),
      { seed: SEED, numRuns: 500 },
    );
  });

  it('for a client that is served the messages and their updates in any order, some of them twice', () =>
    withHistories(async (world) => {
      const bob = await world.device('bob');
      const mallory = await rogue(world, 'mallory', bob);
      await bob.stopRelaySubscription();
      const change = fc.record({
        change: fc.constantFrom('edit', 'edit', 'reaction', 'reaction', 'retraction'),
        target: fc.nat(1),
        at: fc.nat(2),
        emoji,
      });
      const cases = fc.array(change, { maxLength: 6 }).chain((changes) => {
        const items = [0, 1, ...changes.map((fields, serial) => ({ ...fields, serial }))];
        return fc.tuple(fc.constant(items), scrambled(items));
      });

      let runs = 0;
      async function outcomeOf(items) {
        const run = ++runs;
        const idOf = (target) => messageIdOf(mallory.local, `${run}.${target}`, 'tag');
        const mail: any[] = [];
        for (const item of items) {
          const fields =
            typeof item === 'number'
              ? content('mallory', { clientMessageId: `${run}.${item}` })
              : {
                  kind: 'update',
                  from: 'mallory',
                  ...item,
                  serial: 10 * run + item.serial,
                  encoding: 'utf8',
                  messageId: idOf(item.target),
                };
          mail.push(await mallory.write({ payload: payloadOf(fields, `text ${item.serial}`) }));
        }
        await serve(world, bob.client, mail);
        const timeline = entries(bob, 'mallory');
        return [0, 1].map((target) => {
          const [{ body, reactions, editedAt, retracted }, ...copies] = timeline.filter(
            ({ id }) => id === idOf(target),
          );
          return { body, reactions, editedAt, retracted, copies };
        });
      }
      for (const [items, mixed] of fc.sample(cases, { seed: SEED, numRuns: 25 }))
        expect(await outcomeOf(mixed)).to.eql(await outcomeOf(items));
    }));

  for (const seed of [1, 2, 3]) {
    it(`[V4] on four devices that make them while each comes and goes (seed ${seed})`, () =>
      withHistories(async ({ devices, link, group, say, offline, advance, jumpWallClock }) => {
        const [alice, bob] = await devices('alice bob');
        const all = [alice, await link(alice), bob, await link(bob)];
        const club = await group(alice, [bob]);
        const messages = [
          await say(all[0], 'bob', 'a'),
          await say(all[3], 'alice', 'b'),
          await say(all[1], club, 'c'),
          await say(all[2], club, 'd'),
        ];
        jumpWallClock(all[1].client, '-30d');
        const other = ({ account }) => (account === 'alice' ? 'bob' : 'alice');
        const step = fc.tuple(
          fc.nat(3),
          fc.nat(3),
          fc.constantFrom('react', 'react', 'edit', 'edit', 'retract', 'read', 'offline'),
          emoji,
          fc.nat(3000),
        );

        for (const [index, [who, which, action, emoji, waitMs]] of fc
          .sample(step, { seed, numRuns: 40, unbiased: true })
          .entries()) {
          const [device, message] = [all[who], messages[which]];
          if (action === 'offline') offline(device.client, 10 * waitMs + 1);
          else if (action === 'read') await device.conversations.markRead(message.groupId ? club : other(device));
          else if (action === 'react') await device.react(message, emoji ?? null);
          else if (message.sender.account === device.account)
            await (action === 'edit' ? device.edit(message, `edit ${index}`) : device.retract(message));
          await advance(waitMs);
        }
        await advance('5m');

        for (const [one, two] of [all.slice(0, 2), all.slice(2)]) {
          for (const of of [other(one), club]) expect(comparable(one, of)).to.eql(comparable(two, of));
          expect(unread(one)).to.eql(unread(two));
        }
        const shown = (device, of) =>
          entries(device, of).map(({ id, body, reactions, editedAt }) => ({ id, body, reactions, editedAt }));
        expect([shown(alice, 'bob'), shown(alice, club)]).to.eql([shown(bob, 'alice'), shown(bob, club)]);
      }));
  }
});
