import { noop, Subject, tap } from 'rxjs';
import { MINUTE_MS, SECOND_MS } from '../../src/core/durations.js';
import { DEFERRED, type MailboxEngine, type MailboxEvent, type MailboxOptions } from '../../src/mailbox/contract.js';
import { createMailboxEngine } from '../../src/mailbox/engine.js';
import { RELAY_URL } from '../../src/testing/responses.js';
import type { Run } from '../../src/testing/run.js';
import { mailboxTransport } from '../../src/transport/mailbox-transport.js';
import { relayHttp } from '../../src/transport/relay-http.js';
import { fromBase64, postTo } from '../relay/support/wire-client.js';
import { type BareCast, fillRelay } from './cast.js';
import { type Chance, chance } from './chance.js';
import type { Happening, History } from './history.js';
import { watchTraffic } from './mailbox-traffic.js';
import type { Bug } from './planted-bugs.js';
import { createStage, type Life, type Stage } from './stage.js';
import { type Faults, weather } from './storm.js';

const MOVES = { fewest: 6, most: 30 };
/** More than a mailbox remembers having handled. */
const LONG_BACKLOG = 3000;

type Mailbox = ReturnType<typeof mailboxOn>;
interface Habits {
  failing: number;
  slow: number;
  deferring: number;
}

/** An app on the bare mailbox engine, whose callbacks fail, dawdle and defer. `wire` speaks for it to the Relay. */
function mailboxOn(stage: Stage, wire, habits: Habits) {
  const { run, bug } = stage;
  const host = stage.addHost(wire.account, wire.deviceId);
  const note = (happening: Happening) => stage.note(host.name, happening);
  const dice = chance(run.seed, host.name);
  let process: { life: Life; engine: MailboxEngine; deferred: Set<string> } | undefined;
  let [isListening, held] = [false, 0];

  function workOf(life: Life, deferred: Set<string>): MailboxOptions {
    const completed$ = new Subject<string[]>();
    function perhaps(work: () => unknown) {
      const attempt = () => {
        if (dice.odds(habits.failing)) throw new Error('The app failed');
        return work();
      };
      return dice.odds(habits.slow) ? life.sleep(dice.spread(1, 20 * SECOND_MS)).then(attempt) : attempt();
    }
    function defer(relayId: string, id: string) {
      deferred.add(relayId);
      life.machine.after(dice.spread(1, 20 * SECOND_MS), () => {
        deferred.delete(relayId);
        if (!isListening) return;
        note({ type: 'handled', id });
        completed$.next([relayId]);
      });
      return DEFERRED;
    }
    return {
      completed$,
      onEnvelope({ messageId: relayId, envelope }) {
        const [id, startedIn] = [fromBase64(envelope).toString(), mailbox.stops];
        if (deferred.has(relayId)) return DEFERRED;
        note({ type: 'arrived', id, relayId });
        note({ type: 'offered', id });
        if (dice.odds(habits.deferring)) return defer(relayId, id);
        // The engine gives up on a callback when it is stopped, so this one abandons its work too.
        return perhaps(() => startedIn === mailbox.stops && note({ type: 'handled', id }));
      },
      onReceipt({ receiptId }) {
        note({ type: 'receiptOffered', receiptId });
        return perhaps(() => undefined);
      },
      onEphemeral: ({ messageId: relayId }) => note({ type: 'ephemeralOffered', relayId }),
      onBatchStart: () => note({ type: 'batchStarted' }),
      prepareBatch() {
        if (!mailbox.isDiskFull) return;
        note({ type: 'setback' });
        throw new Error('The disk is full');
      },
      commitBatch() {
        if (!mailbox.isDiskFull) return;
        note({ type: 'crashed', forgetsAll: true });
        throw new Error('The disk is full');
      },
    };
  }

  function watch(event: MailboxEvent) {
    if (event.type !== 'diagnostics' || event.diagnostics.heldReceipts <= held) return;
    note({ type: 'receiptsHeld', count: (held = event.diagnostics.heldReceipts) });
  }

  function start() {
    const life = stage.boot(host);
    const { machine, network } = life;
    const getToken = async (refused) => (refused === wire.token ? await wire.signIn() : wire).token;
    const http = relayHttp({ relayUrl: RELAY_URL, network, runtime: machine, getToken });
    const { transport, onEvent } = watchTraffic(mailboxTransport(http), machine, note, () => isListening);
    const deferred = new Set<string>();
    const work = workOf(life, deferred);
    const engine = createMailboxEngine(bug.transport?.(transport) ?? transport, {
      ...(bug.work?.(work, machine) ?? work),
      ...machine,
    });
    engine.events$.pipe(tap(onEvent)).subscribe({ next: watch, error: run.fail });
    return { life, engine, deferred };
  }

  const mailbox = {
    host,
    wire,
    accountId: wire.accountId as string,
    isDiskFull: false,
    stops: 0,
    backlog: () => (process?.deferred.size ? ['deferred messages'] : []),
    async revive() {
      if (isListening) return;
      isListening = true;
      note({ type: 'resumed' });
      note({ type: 'prompted' });
      (process ??= start()).engine.listen();
    },
    async stop() {
      if (!process || !isListening) return;
      const { engine, life } = process;
      const stop = ++mailbox.stops;
      isListening = false;
      await new Promise<void>((done) => {
        engine.quiesce().subscribe({ complete: done });
        void run.advance(5 * SECOND_MS).then(done);
      });
      if (isListening || stop !== mailbox.stops) return;
      engine.disconnect();
      note({ type: 'stopped', alive: life.alive() });
    },
    crash() {
      process?.life.kill();
      process = undefined;
      isListening = false;
      mailbox.stops++;
      note({ type: 'crashed', forgetsAll: true });
    },
  };
  return mailbox;
}

/** Three mailboxes of two accounts, on the real engine, transport and Relay. The envelopes are plain text. */
export async function simulateMailboxes(run: Run, bug: Bug, { wires, relayRows }: BareCast): Promise<History> {
  const dice = chance(run.seed, 'setting');
  const stage = createStage(run, { latencyMs: dice.pick([0, 5, 80]), bug });
  const { relay, note } = stage;
  await fillRelay(relay.database, relayRows);
  await relay.start();

  const [alice, bob, bobsOther, sink] = wires;
  // The senders are not under test here, so they reach the Relay directly, and take a failure for an answer.
  for (const wire of wires) wire.transport = relay.call;
  const habits = {
    failing: dice.pick([0, 0, 0.03, 0.4]),
    slow: dice.pick([0, 0.02, 0.2]),
    deferring: dice.pick([0, 0, 0.1]),
  };
  const actors = [alice, bob, bobsOther].map((wire) => mailboxOn(stage, wire, habits));
  for (const actor of actors) if (dice.odds(0.8)) await actor.revive();

  let posted = 0;
  async function post(to: Mailbox, count: number) {
    const from = to.wire === alice ? bob : alice;
    for (let left = count; left > 0; left -= 100) {
      const ids = Array.from({ length: Math.min(left, 100) }, () => `m${posted++}`);
      const posts = ids.map((id) => postTo(to.wire, id, { partial: true, relayReceipt: true }));
      // Noted first, since a message can be handled before its post is answered.
      for (const id of ids) note(to.host.name, { type: 'accepted', id, stream: 'mailbox' });
      await from.post(...posts).catch(() => ids.forEach((id) => note(to.host.name, { type: 'withdrawn', id })));
    }
  }
  /** Each acknowledgment leaves one receipt, so the sink takes its messages singly. */
  async function floodWithReceipts({ wire }: Mailbox) {
    await wire.send(sink, Array(160).fill('x'), { relayReceipt: true });
    const first = await sink.pull();
    const { messages } = await sink.pull(first.nextCursor);
    await Promise.all([...first.messages, ...messages].map((message) => sink.acknowledge({ messages: [message] })));
  }
  let hasFlood = dice.odds(0.04);
  const extras = chance(run.seed, 'extra mail');
  const hasEphemerals = extras.odds(0.5);
  let hasLongBacklog = extras.odds(0.03);
  function postMail(to: Mailbox, dice: Chance) {
    if (hasLongBacklog) {
      hasLongBacklog = false;
      return post(to, LONG_BACKLOG);
    }
    if (!hasFlood) return post(to, dice.odds(0.03) ? dice.spread(90, 420) : dice.spread(1, 6));
    hasFlood = false;
    return floodWithReceipts(to).catch(() => undefined);
  }
  /** An ephemeral message follows the mail closely, so that it often meets a running handler. */
  async function act(to: Mailbox, dice: Chance) {
    await postMail(to, dice);
    if (hasEphemerals) await sink.post(postTo(to.wire, 'typing', { partial: true, ephemeral: true })).catch(noop);
  }

  const pause = (dice: Chance) => run.advance(dice.spread(1, MINUTE_MS));
  const faults: Faults<Mailbox> = {
    crash: (actor, dice) => (actor.crash(), pause(dice).then(actor.revive)),
    stop: (actor, dice) => actor.stop().then(() => pause(dice).then(actor.revive)),
    diskFull: (actor, dice) => ((actor.isDiskFull = true), pause(dice).then(() => (actor.isDiskFull = false))),
    // A bare mailbox is not told of an expiry, so the promise ends where the Relay's disk fails.
    async relayRowDamaged({ host, wire }) {
      const row = await relay.damage(wire);
      if (row) note(host.name, { type: 'withdrawn', id: fromBase64(row.head).toString() });
    },
  };
  const calm = () => Object.assign(habits, { failing: 0, slow: 0, deferring: 0 });
  await weather(stage, { actors, faults, act, calm }, dice.spread(MOVES.fewest, MOVES.most));
  return stage.history;
}
