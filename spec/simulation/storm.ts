import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../src/core/durations.js';
import { randomFaults } from '../../src/testing/world/random-faults.js';
import { backUp } from './cast.js';
import { type Chance, chance } from './chance.js';
import type { Mishap } from './relay-process.js';
import type { Host, Stage } from './stage.js';

/** With the faults off and no new input, a run has this long to leave nothing behind. */
const DRAIN_MS = 10 * MINUTE_MS;
const DRAIN_POLL_MS = 5 * SECOND_MS;
/** By then a damaged message has expired, and a device has given up on a retry request that was damaged. */
const PAST_RETENTION_MS = 46 * DAY_MS;

/** A device and its app, at either level. */
export interface Actor {
  readonly host: Host;
  readonly accountId: string;
  /** Makes it run and take mail, unless it does. */
  revive(): Promise<void>;
  /** What it has left to do. */
  backlog(): string[];
  /** Stops it for good, and notes what is still alive. */
  stop(): Promise<void>;
}

/** Each does its harm, and resolves when that is over. */
export type Faults<A> = Record<string, (actor: A, dice: Chance) => unknown>;

export interface Plan<A> {
  readonly actors: readonly A[];
  readonly faults: Faults<A>;
  /** What the app does. */
  readonly act: (actor: A, dice: Chance) => unknown;
  /** Called when the faults end. */
  readonly calm: () => void;
  /** With it, the Relay may be restored from a backup. It is called when that has happened. */
  readonly onRestore?: () => void;
  /** What the app does once the faults have ended. */
  readonly lastAct?: () => void;
  readonly hearsOfExpiry?: boolean;
  /** A blocked account is not told that a message is lost, and learns it only by giving up. */
  readonly mayIgnoreRetryRequests?: boolean;
}

function commonFaults({ run, relay, hosts, note, interceptors }: Stage, onRestore?: () => void): Faults<Actor> {
  async function outage(covered: readonly Host[], dice: Chance) {
    covered.forEach(({ name }) => note(name, { type: 'outageBegan' }));
    await run.advance(dice.spread(100, 3 * MINUTE_MS));
    covered.forEach(({ name }) => note(name, { type: 'outageEnded' }));
  }
  const badNetwork = randomFaults(run, interceptors.intercept);
  let relayTurn = Promise.resolve();
  /** One at a time, so that no two Relays start on one database. */
  const relayDown = (dice: Chance, bringDown: () => unknown) =>
    (relayTurn = relayTurn.then(async () => {
      await bringDown();
      await (relay.current() ? undefined : outage(hosts, dice));
      relay.mishap = undefined;
      await relay.start();
    }));

  return {
    async badNetwork(_, dice) {
      const mend = badNetwork({ rate: dice.pick([0.02, 0.1, 0.3]), maxDelay: dice.pick([50, 5000, 40_000]) });
      await run.advance(dice.spread(SECOND_MS, 2 * MINUTE_MS)).then(mend);
    },
    async offline({ host }, dice) {
      host.outages++;
      host.life?.connections.forEach((connection) => connection.cut());
      await outage([host], dice);
      host.outages--;
    },
    halfOpen: ({ host }) => host.life?.connections.forEach((connection) => connection.silence?.()),
    relayRestart: (_, dice) => relayDown(dice, relay.stop),
    relayCrash: (_, dice) => relayDown(dice, relay.crash),
    relayMishap: (_, dice) =>
      relayDown(dice, () => {
        relay.mishap = dice.pick<Mishap>(['dies-unflushed', 'dies-flushed', 'uncertain']);
        return run.advance(5 * SECOND_MS);
      }),
    ...(onRestore && {
      async relayRestore(_, dice) {
        const restore = await backUp(relay.database);
        await run.advance(dice.spread(SECOND_MS, 2 * MINUTE_MS));
        await relayDown(dice, () =>
          relay
            .stop()
            .then(restore)
            .then(onRestore)
            .then(() => hosts.forEach(({ name }) => note(name, { type: 'relayRestored' }))),
        );
      },
    }),
    async relayClockJump(_, dice) {
      const [machine, byMs] = [relay.current()?.machine, dice.pick([-1, 1]) * dice.spread(HOUR_MS, 20 * DAY_MS)];
      machine?.jumpWallClock(byMs);
      await run.advance(dice.spread(SECOND_MS, 2 * MINUTE_MS));
      if (dice.odds(0.7)) machine?.jumpWallClock(-byMs);
    },
    async relayDiskFull(_, dice) {
      relay.isFull = true;
      await outage(hosts, dice);
      relay.isFull = false;
    },
    clockJump({ host }, dice) {
      const byMs = dice.pick([-1, 1]) * dice.spread(SECOND_MS, 400 * DAY_MS);
      host.wallOffsetMs += byMs;
      host.life?.machine.jumpWallClock(byMs);
    },
    suspend({ host }, dice) {
      const forMs = dice.spread(SECOND_MS, 3 * MINUTE_MS);
      host.life?.machine.suspend(forMs);
      return run.advance(forMs);
    },
  };
}

/**
 * Plays the app and the faults at seeded moments, turns the faults off, and waits for the mail to drain. Each seed
 * leaves some kinds of fault out, since one kind can keep a run from the state in which another would bite.
 */
export async function weather<A extends Actor>(stage: Stage, plan: Plan<A>, moves: number): Promise<void> {
  const { run, relay, note } = stage;
  const { actors, act } = plan;
  const dice = chance(run.seed, 'storm');
  const share = dice.pick([0.25, 0.5, 1]);
  const faults = Object.entries({ ...commonFaults(stage, plan.onRestore), ...plan.faults }).filter(() =>
    dice.odds(share),
  );
  const longestGapMs = dice.pick([200, 3 * SECOND_MS, 20 * SECOND_MS]);
  const underWay: Promise<unknown>[] = [];

  for (let move = 0; move < moves; move++) {
    const [actor, own] = [dice.pick(actors), chance(run.seed, `move ${move}`)];
    if (faults.length > 0 && dice.odds(0.45)) {
      const [fault, inflict] = dice.pick(faults);
      note(actor.host.name, { type: 'faultInjected', fault });
      underWay.push(Promise.resolve(inflict(actor, own)).catch(run.fail));
    } else underWay.push(Promise.resolve(act(actor, own)).catch(run.fail));
    await run.advance(dice.spread(1, longestGapMs) - 1);
  }
  await Promise.all(underWay);
  plan.calm();
  for (const actor of actors) await actor.revive();
  plan.lastAct?.();

  async function backlogOf({ host, accountId, backlog }: Actor) {
    const stored = await relay.backlog({ accountId, deviceId: host.deviceId });
    return [...backlog(), ...(stored > 0 ? [`${stored} items on the Relay`] : [])];
  }
  const hasRetryRequests = () =>
    stage.history.some((entry) => entry.type === 'faultReported' && entry.code === 'DECRYPTION_FAILED');
  async function drain() {
    // No backlog shows a receipt in its batch, or a resend that waits its minute for a session repair.
    const quietPolls = () => 2 + (hasRetryRequests() ? MINUTE_MS / DRAIN_POLL_MS : 0);
    for (let waitedMs = 0, quiet = 0; quiet < quietPolls() && waitedMs < DRAIN_MS; waitedMs += DRAIN_POLL_MS) {
      await run.advance(DRAIN_POLL_MS);
      quiet = (await Promise.all(actors.map(backlogOf))).flat().length === 0 ? quiet + 1 : 0;
    }
  }
  await drain();

  // A damaged message counts as lost when it expires.
  const hasDamagedMail = (await relay.database.all('SELECT 1 FROM messages WHERE checksum < 0')).length > 0;
  if ((plan.hearsOfExpiry && hasDamagedMail) || (plan.mayIgnoreRetryRequests && hasRetryRequests())) {
    for (const sleepMs of [PAST_RETENTION_MS, HOUR_MS]) {
      for (const sleeper of [relay.current(), ...actors.map(({ host }) => host.life)])
        sleeper?.machine.suspend(sleepMs);
      await run.advance(sleepMs);
      await drain();
    }
  }
  for (const actor of actors) note(actor.host.name, { type: 'ended', backlog: await backlogOf(actor) });
  await Promise.all(actors.map((actor) => actor.stop()));
  await run.advance(HOUR_MS);
}
