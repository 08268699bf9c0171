import type { Client, SendStatus } from '../../src/client/api.js';
import { SECOND_MS } from '../../src/core/durations.js';
import type { Run } from '../../src/testing/run.js';
import type { Traffic } from '../../src/testing/world/api.js';
import { jwt, registration } from '../client/groups/support.js';
import { type App, appOn } from './app.js';
import { type Cast, fillRelay } from './cast.js';
import { type Chance, chance } from './chance.js';
import { fileFor } from './files.js';
import { shownBy } from './history-level.js';
import type { History } from './history.js';
import { keyUses, POST_ROUTES, type Self } from './message-keys.js';
import { enrolNewcomer } from './newcomers.js';
import type { Bug } from './planted-bugs.js';
import { processFaults } from './process-faults.js';
import { createStage } from './stage.js';
import { type Faults, weather } from './storm.js';

const MOVES = { fewest: 10, most: 40 };

/** Four whole clients that write to each other and to their group, and block each other, on SQLite and either engine. */
export async function simulateClients(run: Run, bug: Bug, { devices, groupId, relayRows }: Cast): Promise<History> {
  const dice = chance(run.seed, 'setting');
  const stage = createStage(run, { latencyMs: dice.pick([0, 5, 80]), bug });
  const { relay, note } = stage;
  /** These three would each excuse what another loses, so a run has one at most. */
  const upheaval = chance(run.seed, 'upheaval').pick(['none', 'restore', 'link', 'reinstall']);
  relay.settings = { registration };
  await fillRelay(relay.database, relayRows);
  await relay.start();

  // The outbox's word is taken as the promise, which is more than the Relay's: a send that it took must arrive too.
  const sends = new Map<string, { from: string; stream: string; recipients: App[] }>();
  /** A device may drop whatever a blocked account has sent it so far, and acknowledge that unseen. */
  function excuseBlocked({ host, blocked, predecessor }: App, ids: Iterable<string>) {
    for (const id of ids) {
      const { from } = sends.get(id)!;
      // Another device's block and its end may come in one batch, with a message between them.
      const isBlockedElsewhere = actors.some(
        (other) => other.host !== host && other.host.account === host.account && other.everBlocked.has(from),
      );
      if (!blocked.includes(from) && !isBlockedElsewhere) continue;
      if (predecessor) note(predecessor, { type: 'withdrawn', id });
      note(host.name, { type: 'withdrawn', id });
      note(host.name, { type: 'refused', id });
    }
  }
  function onStatus({ clientMessageId: id, state }: SendStatus) {
    const { stream, recipients } = sends.get(id)!;
    for (const actor of actors) excuseBlocked(actor, [id]);
    for (const { host } of recipients) {
      if (state === 'pending') note(host.name, { type: 'accepted', id, stream });
      if (state === 'failed') note(host.name, { type: 'withdrawn', id });
    }
  }
  const habits = { failing: dice.pick([0, 0, 0.05, 0.4]), slow: dice.pick([0, 0.05, 0.2]) };
  const sealedSender = dice.pick(['preferred', 'preferred', 'disabled'] as const);
  const enrolments: Self[] = [];
  const historyDice = chance(run.seed, 'histories');
  const historyShare = historyDice.pick([0, 0.5, 1]);
  function appFor(device: Cast['devices'][number]) {
    enrolments.push(device.self);
    const history = historyDice.odds(historyShare);
    const app = appOn(stage, device, habits, { sealedSender, history, identityPolicy: 'trust-and-report' }, onStatus);
    app.onBlocking = () => actors.forEach((actor) => excuseBlocked(actor, sends.keys()));
    return app;
  }
  const actors: App[] = devices.map(appFor);
  const posts: Traffic[] = [];
  stage.interceptors.traffic({ route: POST_ROUTES }).subscribe((post) => posts.push(post));
  for (const actor of actors) await actor.revive();

  /** Whether Carol keeps leaving and joining the group. What it owes her, and she it, is then left open. */
  const hasChurn = dice.odds(0.2);
  const isSteady = ({ host }: App) => !(hasChurn || upheaval === 'reinstall') || host.account !== 'carol';
  const lastSends = new Map<App, (client: Client) => Promise<unknown>>();
  const fileDice = chance(run.seed, 'files');
  const fileShare = fileDice.pick([0, 0.1, 0.4]);

  const blockDice = chance(run.seed, 'blocks');
  const blockShare = blockDice.pick([0, 0, 0.1, 0.3]);
  // A block that follows within seconds of being added to a group counts as earlier, and declines the group.
  if (blockShare > 0) await run.advance(10 * SECOND_MS);

  function changeBlock(app: App) {
    const other = blockDice.pick(['alice', 'bob', 'carol'].filter((account) => account !== app.host.account));
    app.call((client) => (app.blocked.includes(other) ? client.unblock(other) : client.block(other)));
  }

  function act(from: App, dice: Chance) {
    if (blockDice.odds(blockShare)) changeBlock(from);
    // An app that is unsure of a send makes it again, under the same id.
    if (lastSends.has(from) && dice.odds(0.15)) return from.call(lastSends.get(from)!);
    if (hasChurn && from.host.account === 'alice' && dice.odds(0.4)) {
      const change = dice.pick(['addMembers', 'removeMembers'] as const);
      return from.call(({ groups }) => groups[change](groupId, ['carol']));
    }
    const account = dice.pick(['alice', 'bob', 'carol', undefined]);
    if (account === from.host.account && account !== 'alice') return;
    const to = account ?? { groupId };
    const isFor = (app: App) =>
      account ? [account, from.host.account].includes(app.host.account) : isSteady(from) && isSteady(app);
    const recipients = actors.filter((actor) => actor !== from && isFor(actor));
    const command = dice.pick(['send', 'enqueue'] as const);
    for (let left = dice.odds(0.005) ? dice.spread(120, 330) : dice.spread(1, 3); left > 0; left--) {
      const id = `m${sends.size}`;
      // Messages without files may overtake those with, so each kind keeps an order of its own.
      const attachments = left <= 3 && fileDice.odds(fileShare) ? [fileFor(id)] : undefined;
      if (attachments) for (const { host } of recipients) note(host.name, { type: 'fileOwed', id });
      sends.set(id, {
        from: from.host.account,
        stream: `${from.host.name} to ${account ?? 'the group'}${attachments ? ', with files' : ''}`,
        recipients,
      });
      // Carol declines in silence a group to which she is added by somebody whom she blocks.
      const mayDecline = actors.filter((app) => !account && blockShare > 0 && !isSteady(app));
      for (const { host } of mayDecline) note(host.name, { type: 'refused', id });
      lastSends.set(from, (client) => client[command](to, `<${id}>`, { clientMessageId: id, attachments }));
      from.call(lastSends.get(from)!);
    }
    if (dice.odds(0.1)) from.call((client) => client.send(to, 'typing', { ephemeral: true }));
  }

  /** Spoils the record of one row, which is chosen by its age so that no key's bytes decide. */
  function damage({ disk }: App, table: string, column: string, dice: Chance) {
    const rows = disk.raw()?.all<any>(`SELECT rowid AS id, * FROM ${table} ORDER BY rowid`) ?? [];
    const row = dice.pick(rows);
    if (row) disk.raw()!.run(`UPDATE ${table} SET ${column} = ? WHERE rowid = ?`, Buffer.from('damaged'), row.id);
    return row;
  }
  /** No promise holds for these any more. */
  function excuse(isExcused: (stream: string) => boolean) {
    for (const [id, { stream, recipients }] of sends)
      if (isExcused(stream)) for (const { host } of recipients) note(host.name, { type: 'withdrawn', id });
  }
  let hasNewcomer = false;
  async function welcome(account: string, joining: object, replaced?: App) {
    if (hasNewcomer) return;
    hasNewcomer = true;
    if (replaced) {
      actors.splice(actors.indexOf(replaced), 1);
      replaced.lose();
      excuse((stream) => stream.startsWith(replaced.host.name));
    }
    const device = await enrolNewcomer(stage, account, joining);
    if (!device) return;
    const app = appFor(device);
    // What the lost device was owed, its successor handles, or else its sender is told.
    app.predecessor = replaced?.host.name;
    app.onHandled = (id) => replaced && note(replaced.host.name, { type: 'withdrawn', id });
    actors.push(app);
    await app.revive();
  }
  const upheavals: Record<string, Faults<App>> = {
    link: {
      async link(app) {
        let linkCode: string | undefined;
        app.call(async ({ devices }) => (linkCode = await devices.createLinkCode()));
        await run.advance(5 * SECOND_MS);
        if (linkCode) await welcome(app.host.account, { linkCode });
      },
    },
    reinstall: {
      async reinstall() {
        const assertion = await run.real.hold(jwt({ sub: 'carol', reregister: true }));
        const lost = actors.find(({ host }) => host.account === 'carol');
        await welcome('carol', { getIdentityAssertion: async () => assertion }, lost);
      },
    },
  };
  const faults: Faults<App> = {
    ...upheavals[upheaval],
    groupRowDamaged({ disk }) {
      // A device that has forgotten the group refuses its sends, and says so.
      disk.raw()?.run("UPDATE groups SET record = 'damaged'");
    },
    contactRowDamaged({ disk }, dice) {
      const accountId = dice.pick(enrolments).accountId;
      disk.raw()?.run("UPDATE contacts SET record = 'damaged' WHERE account_id = ?", accountId);
    },
    ...processFaults(run),
    sessionDamaged(app, dice) {
      damage(app, dice.pick(['sessions', 'sender_keys']), 'record', dice);
      if (dice.odds(0.5)) damage(app, 'ciphertexts', 'outgoing', dice);
    },
    inboxRowDamaged(app, dice) {
      const row = damage(app, 'pending', 'payload', dice);
      if (row) note(app.host.name, { type: 'damaged', relayId: JSON.parse(row.arrival).relayId });
    },
    async relayRowDamaged({ host, accountId }) {
      if (await relay.damage({ accountId, deviceId: host.deviceId })) note(host.name, { type: 'setback' });
    },
  };
  function calm() {
    Object.assign(habits, { failing: 0, slow: 0 });
    for (const app of actors) app.cutPowerAfter(Infinity);
  }
  // A restore loses what the Relay has accepted since the backup, and the resends of anything earlier.
  const onRestore = upheaval === 'restore' ? () => excuse(() => true) : undefined;
  /** A sender hears of a new identity when it next looks. */
  const lastAct = () =>
    actors.forEach(
      (app) =>
        hasNewcomer &&
        app.call((client) =>
          client.safetyNumber('carol').then(() => client.send('carol', 'typing', { ephemeral: true })),
        ),
    );
  await weather(
    stage,
    { actors, faults, act, calm, onRestore, lastAct, hearsOfExpiry: true, mayIgnoreRetryRequests: blockShare > 0 },
    dice.spread(MOVES.fewest, MOVES.most),
  );

  const hasLosses =
    upheaval === 'restore' ||
    stage.history.some((entry) => entry.type === 'faultReported' && /_EXPIRED|_LOST/.test(entry.code));
  for (const { host, keepsHistory, client } of actors) {
    if (keepsHistory) note(host.name, { type: 'historyHolds', ids: shownBy(client()!).entries.map(({ id }) => id) });
    for (const sibling of hasLosses ? [] : actors.filter((other) => other.host.account === host.account))
      note(host.name, { type: 'siblingBlocks', accounts: sibling.blocked });
  }
  for (const { post, ...use } of await run.real.hold(keyUses(posts, enrolments))) {
    stage.history.push({ type: 'encrypted', at: post.at, device: `${post.account}.${post.deviceId}`, ...use });
  }
  return stage.history;
}
