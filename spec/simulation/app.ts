import type { Subscription } from 'rxjs';
import type { Diagnostics, Messenger, SendStatus } from '../../src/client/api.js';
import { openClient } from '../../src/client/open-client.js';
import type { ClientOptions } from '../../src/client/options.js';
import { SECOND_MS } from '../../src/core/durations.js';
import { hasCode, type SealstreamError } from '../../src/core/errors.js';
import { portable } from '../../src/engine/portable/engine.js';
import { inProcess } from '../../src/platform/node/in-process.js';
import { RELAY_URL } from '../../src/testing/responses.js';
import { SILENT } from '../../src/testing/world/relay-host.js';
import { type Cast, storeWith } from './cast.js';
import { chance } from './chance.js';
import { diskUnder } from './disk.js';
import { readFile } from './files.js';
import type { Happening } from './history.js';
import type { Life, Stage } from './stage.js';

const HANDLER_TIMEOUT_MS = 30 * SECOND_MS;

/** Updates and receipts are not among the diagnostics. */
const OTHER_WORK = `SELECT (SELECT count(*) FROM jobs WHERE queue NOT GLOB 'held:*') AS jobs,
  (SELECT count(*) FROM pending) AS pendingWork`;

export type App = ReturnType<typeof appOn>;
interface Process {
  readonly life: Life;
  readonly died: Promise<void>;
  readonly die: () => void;
  client?: Messenger;
  consuming?: Subscription;
  calls: number;
}

/** The share of worlds that run both engines. The portable one is several times slower. */
const MIXED_WORLDS = 0.25;

interface Habits {
  failing: number;
  slow: number;
}

/** An app on the whole client, through its restarts. Its hooks fail, dawdle and hang. */
export function appOn(
  stage: Stage,
  { account, self, rows }: Cast['devices'][number],
  habits: Habits,
  options: Partial<ClientOptions>,
  onStatus: (status: SendStatus) => void,
) {
  const { run, bug } = stage;
  const host = stage.addHost(account, self.deviceId);
  const note = (happening: Happening) => stage.note(host.name, happening);
  const dice = chance(run.seed, host.name);
  // The engines share their records, so in a mixed world a device may come back from a restart on the other one.
  const [isMixed, engines] = [chance(run.seed, 'engines').odds(MIXED_WORLDS), chance(run.seed, `${host.name} engines`)];
  const nextEngine = () => (isMixed ? engines.pick([inProcess.engine, portable]) : inProcess.engine);
  const store = storeWith(rows, run);
  const disk = diskUnder(bug.store?.(store) ?? store, bug.disk);
  /** The client's id for each message that it took in, and the app's. */
  const ids = new Map<string, string>();
  let process: Process | undefined;
  let isLost = false;
  let diagnostics: Diagnostics | undefined;
  let [writesLeft, held, turn] = [Infinity, 0, Promise.resolve()];

  disk.beforeWrite = (query, params) => {
    if (--writesLeft <= 0) return app.crash();
    if (!query.startsWith('INSERT INTO pending')) return;
    // Only the store knows which of the Relay's ids a message came under.
    const { id, relayId } = JSON.parse(params.find((param) => typeof param === 'string') as string);
    const text = /<(m\d+)>/.exec(Buffer.from(params.at(-1) as Uint8Array).toString('latin1'))?.[1];
    if (text) note({ type: 'arrived', id: text, relayId });
    if (text) ids.set(id, text);
  };

  function perhaps(life: Life, signal: () => AbortSignal, work: () => void, failing = habits.failing) {
    const attempt = () => {
      if (dice.odds(failing)) throw new Error('The app failed');
      work();
    };
    if (!dice.odds(habits.slow)) return attempt();
    return life.sleep(dice.spread(1, 1.5 * HANDLER_TIMEOUT_MS)).then(() => (signal().throwIfAborted(), attempt()));
  }

  function reported({ code, message, messageId, clientMessageId }: SealstreamError) {
    if (message.includes('left out')) onStatus({ clientMessageId: clientMessageId!, state: 'failed' });
    note({ type: 'faultReported', code, message });
    if (code === 'MESSAGE_LOST') note({ type: 'reportedLost', count: 1 });
    if (code === 'MESSAGE_EXPIRED') note({ type: 'reportedLost', count: parseInt(message) });
    if (code === 'NOT_A_MEMBER') note({ type: 'refused', id: ids.get(messageId!) });
    if (ids.has(messageId!)) note({ type: 'setback', id: ids.get(messageId!) });
    else if (code === 'STORE_FAILED' || code === 'DECRYPTION_FAILED') note({ type: 'setback' });
  }

  function watch(latest: Diagnostics) {
    diagnostics = latest;
    if (latest.heldReceipts > held) note({ type: 'receiptsHeld', count: (held = latest.heldReceipts) });
  }

  function blocking(accounts: string[]) {
    app.blocked = accounts;
    for (const blocked of accounts) app.everBlocked.add(blocked);
    note({ type: 'blocking', accounts });
    app.onBlocking();
  }

  async function open() {
    const life = stage.boot(host);
    let die!: () => void;
    const own: Process = (process = { life, died: new Promise<void>((resolve) => (die = resolve)), die, calls: 0 });
    const hooks: ClientOptions['hooks'] = {
      onReceipt: (_, context) => perhaps(life, () => context.signal, Object),
      onMessageEncrypted: (_, context) => perhaps(life, () => context.signal, Object, habits.failing / 10),
      onUpdate: (_, context) => perhaps(life, () => context.signal, Object),
      ...(options.history && { onMessageDecrypted: handlerOf(own) }),
    };
    const all = {
      relayUrl: RELAY_URL,
      account,
      store: disk.store,
      logger: SILENT,
      autoStart: false,
      hooks,
      ...options,
    };
    const client = await openClient(
      { ...all, handlerTimeoutMs: HANDLER_TIMEOUT_MS },
      { ...inProcess, engine: nextEngine(), runtime: life.machine, ...life },
    );
    const whileAlive = (listener) => (value) => life.machine.isAlive() && listener(value);
    client.faults$.subscribe(whileAlive(reported));
    client.diagnostics$.subscribe(whileAlive(watch));
    client.outbox$.subscribe(whileAlive(onStatus));
    client.blocked$.subscribe({ next: whileAlive(blocking), error: whileAlive(run.fail) });
    own.client = client;
  }

  function handlerOf(own: Process) {
    const { life } = own;
    const handler = ({ body, attachments, sender }, context) => {
      const id = /^<(m\d+)>$/.exec(body)?.[1];
      if (!life.machine.isAlive()) return life.sleep(0);
      if (!id) return perhaps(life, () => context.signal, Object);
      note({ type: 'offered', id, from: sender.account });
      const finish = () =>
        perhaps(
          life,
          () => context.signal,
          () => (note({ type: 'handled', id }), app.onHandled(id)),
        );
      if (!attachments) return finish();
      if (!app.isRunning) throw new Error('The app makes no request while it stops');
      note({ type: 'prompted' });
      return readFile(context.client, id, attachments[0], context.signal).then((outcome) => {
        if (!life.machine.isAlive()) return life.sleep(0);
        context.signal.throwIfAborted();
        note({ type: 'fileRead', id, outcome });
        return finish();
      });
    };
    return bug.handler?.(handler) ?? handler;
  }

  /** Starts and stops take turns, as they would in an app. A crash ends the one under way. */
  const inTurn = (step: () => Promise<unknown>) => () =>
    (turn = turn.then(async () => {
      const stepped = step();
      await Promise.race([stepped, process?.died]);
    }));

  async function end(how: 'stop' | 'close') {
    const own = process;
    if (!own?.client) return;
    app.isRunning = false;
    await own.client[how]();
    await run.advance(0);
    if (process !== own) return;
    note({ type: 'stopped', alive: own.life.alive() });
    if (how === 'stop') return;
    // On a full disk, not even a clean exit can record its work.
    if (disk.isFull) note({ type: 'crashed' });
    process = undefined;
  }

  const app = {
    host,
    disk,
    accountId: self.accountId,
    isRunning: false,
    client: () => process?.client,
    onHandled: (() => undefined) as (id: string) => unknown,
    keepsHistory: !!options.history,
    blocked: [] as string[],
    everBlocked: new Set<string>(),
    /** The device that it has replaced, by a reinstall. */
    predecessor: undefined as string | undefined,
    onBlocking: (() => undefined) as () => unknown,
    /** It never runs again. */
    lose: () => ((isLost = true), app.crash()),
    /** Makes a call whose promise must settle, one way or the other, unless the process dies. */
    call(command: (client: Messenger) => Promise<unknown>) {
      const own = process;
      if (!app.isRunning || !own?.client) return;
      note({ type: 'prompted' });
      own.calls++;
      void Promise.allSettled([command(own.client)]).then(() => own.calls--);
    },
    backlog() {
      const { pendingSends, pendingMessages, parkedMessages } = diagnostics ?? {};
      const counts = {
        pendingSends,
        pendingMessages,
        parkedMessages,
        unsettledCalls: process?.calls,
        ...disk.raw()?.get<object>(OTHER_WORK),
      };
      return Object.entries(counts).flatMap(([name, count]) => (count ? `${count} ${name}` : []));
    },
    revive: inTurn(async () => {
      if (isLost) return;
      note({ type: 'resumed' });
      note({ type: 'prompted' });
      if (!process)
        await open().catch((error) =>
          hasCode(error, 'STORE_FAILED', 'CLIENT_CLOSED') ? (process = undefined) : run.fail(error),
        );
      if (!process?.client) return;
      if (!options.history && (!process.consuming || process.consuming.closed))
        process.consuming = process.client.consume(handlerOf(process)).subscribe({ error: run.fail });
      process.client.startRelaySubscription();
      app.isRunning = true;
    }),
    stop: inTurn(() => end('stop')),
    close: inTurn(() => end('close')),
    stopConsuming: () => process?.consuming?.unsubscribe(),
    cutPowerAfter: (writes: number) => void (writesLeft = writes),
    crash() {
      process?.life.kill();
      process?.die();
      disk.cutPower();
      [process, app.isRunning, writesLeft] = [undefined, false, Infinity];
      note({ type: 'crashed' });
    },
  };
  return app;
}
