import type { Entry, Messenger, Recipient, SendStatus } from '../../src/client/api.js';
import { SECOND_MS } from '../../src/core/durations.js';
import type { Run } from '../../src/testing/run.js';
import { current } from '../client/conversations/support.js';
import { type App, appOn } from './app.js';
import { type Cast, fillRelay } from './cast.js';
import { type Chance, chance } from './chance.js';
import type { History, Shown } from './history.js';
import { enrolNewcomer } from './newcomers.js';
import type { Bug } from './planted-bugs.js';
import { processFaults } from './process-faults.js';
import { createStage } from './stage.js';
import { type Faults, weather } from './storm.js';

const MOVES = { fewest: 20, most: 60 };

const timelineOf = ({ conversations }: Messenger, of: Recipient): Entry[] =>
  current(conversations.timeline(of, { limit: 10_000 }));

export function shownBy(client: Messenger): Shown {
  const list = current(client.conversations.list$);
  const entries = list.flatMap((conversation) => timelineOf(client, conversation.with));
  return {
    entries: entries.map(({ clientMessageId: id, body, reactions, editedAt, retracted, state }) => ({
      id,
      content: JSON.stringify({ body, reactions, editedAt, retracted }),
      state,
    })),
    unread: Object.fromEntries(
      list.map((conversation) => [conversation.with.groupId ? 'the group' : conversation.with, conversation.unread]),
    ),
  };
}

/** Four whole clients with a history, that write, react, edit, retract and read. */
export async function simulateHistories(run: Run, bug: Bug, { devices, groupId, relayRows }: Cast): Promise<History> {
  const dice = chance(run.seed, 'setting');
  const stage = createStage(run, { latencyMs: dice.pick([0, 5, 80]), bug });
  const { relay, note } = stage;
  await fillRelay(relay.database, relayRows);
  await relay.start();

  const recipientsOf = new Map<string, App[]>();
  function onStatus({ clientMessageId: id, state }: SendStatus) {
    for (const { host } of recipientsOf.get(id)!) {
      if (state === 'pending') note(host.name, { type: 'entryOwed', id });
      if (state === 'failed') note(host.name, { type: 'withdrawn', id });
    }
  }
  const habits = { failing: dice.pick([0, 0, 0.05, 0.4]), slow: dice.pick([0, 0.05, 0.2]) };
  const options = { history: true, sealedSender: dice.pick(['preferred', 'disabled'] as const) };
  const appFor = (device) => appOn(stage, device, habits, options, onStatus);
  const actors = devices.map(appFor);
  for (const actor of actors) await actor.revive();

  function send(from: App, to: Recipient) {
    const id = `m${recipientsOf.size}`;
    recipientsOf.set(
      id,
      actors.filter(({ host }) => typeof to !== 'string' || [to, from.host.account].includes(host.account)),
    );
    from.call((client) => client.enqueue(to, `text of ${id}`, { clientMessageId: id }));
  }

  async function change(client: Messenger, of: Recipient, dice: Chance) {
    const entry = dice.pick(timelineOf(client, of).slice(-3));
    if (!entry) return;
    if (!entry.state || dice.odds(0.3)) return client.react(entry, dice.pick(['👍', '🎉', null]));
    if (dice.odds(0.7)) return client.edit(entry, `edit at ${run.clock.now}`);
    await client.retract(entry);
    for (const { host } of actors) note(host.name, { type: 'retracted', id: entry.clientMessageId });
  }

  function act(from: App, dice: Chance) {
    const to = dice.pick([{ groupId }, from.host.account === 'alice' ? 'bob' : 'alice']);
    for (let left = dice.spread(1, 4); left > 0; left--) {
      if (dice.odds(0.4)) send(from, to);
      else from.call((client) => (dice.odds(0.3) ? client.conversations.markRead(to) : change(client, to, dice)));
    }
  }

  let isLinking = !dice.odds(0.3);
  const faults: Faults<App> = {
    ...processFaults(run),
    async link(app) {
      if (isLinking) return;
      isLinking = true;
      let linkCode: string | undefined;
      app.call(async ({ devices }) => (linkCode = await devices.createLinkCode()));
      await run.advance(5 * SECOND_MS);
      const device = linkCode && (await enrolNewcomer(stage, app.host.account, { linkCode, history: true }));
      if (device) await actors[actors.push(appFor(device)) - 1].revive();
    },
  };
  function calm() {
    Object.assign(habits, { failing: 0, slow: 0 });
    for (const app of actors) app.cutPowerAfter(Infinity);
  }
  await weather(stage, { actors, faults, act, calm, hearsOfExpiry: true }, dice.spread(MOVES.fewest, MOVES.most));

  // What outlived the outbox or the Relay, after a jump of the Relay's clock, is reported and never arrives.
  const hasLosses = stage.history.some((entry) => entry.type === 'faultReported' && /_EXPIRED|_LOST/.test(entry.code));
  const shown = Object.fromEntries(actors.map(({ host, client }) => [host.name, shownBy(client()!)]));
  for (const { host } of actors) note(host.name, { type: 'historiesShown', shown, hasLosses });
  return stage.history;
}
