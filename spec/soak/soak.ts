import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { seededRandom } from '../../src/testing/random.js';
import { bundleWorker, type Supervised, supervised } from './processes.js';

const SENDERS = ['alice', 'bob'];
const RECEIVERS = ['carol', 'dave'];
/** The senders may run this many kills' worth of messages ahead, so that mail is moving whenever one strikes. */
const LEAD_IN_KILLS = 3;
const KILL_JITTER_MS = 100;
/** The share of kills that do not wait for their victim to finish starting. */
const EARLY_KILLS = 0.1;
/** Well past the longest backoff. */
const STALL_MS = 150_000;
/** What a client may rightly report while its Relay is being killed. */
const HARMLESS_FAULTS = ['RELAY_UNREACHABLE'];

/** Sends `messages` between real processes while `kills` SIGKILLs fall on them. `problems` is empty if all went well. */
export async function soak({ messages, kills, seed, progress }) {
  const random = seededRandom(seed, 'soak');
  const folder = mkdtempSync(join(tmpdir(), 'sealstream-soak-'));
  // The workers exit when this process does, so an interrupted soak has only its files to remove.
  const removeFolder = () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  process.once('exit', removeFolder);
  const processes: [role: string, Supervised][] = [];
  const problems = new Set<string>();
  const accepted = new Map(SENDERS.map((name) => [name, new Set<number>()]));
  /** The life of its receiver in which each message was last handled. */
  const handled = new Map<string, number>();
  const lastNumbers = new Map<string, number>();
  const statuses = new Map<string, string>();
  const tally = { repeats: 0, kills: { relay: 0, send: 0, receive: 0 } };
  const acceptedCount = () => [...accepted.values()].reduce((sum, { size }) => sum + size, 0);
  let relayUrl: string | undefined;

  function noteHandled(account: string, id: string, life: number) {
    const [sender, number] = id.split(' ');
    const stream = `${sender} to ${account}`;
    if (handled.get(id) === life) problems.add(`${account} was handed ${id} twice with no kill between`);
    if (handled.has(id)) tally.repeats++;
    else if (Number(number) < (lastNumbers.get(stream) ?? 0)) problems.add(`${stream} came out of order`);
    else lastNumbers.set(stream, Number(number));
    handled.set(id, life);
  }

  async function until(isSo: () => boolean, what: string) {
    for (let seen = handled.size, since = Date.now(); !isSo() && problems.size === 0; await sleep(5)) {
      if (handled.size > seen) [seen, since] = [handled.size, Date.now()];
      if (Date.now() - since > STALL_MS)
        problems.add(`Stalled while waiting for ${what}:\n${[...statuses.values()].join('\n')}`);
    }
  }

  try {
    const worker = await bundleWorker(folder);
    async function launch(role: string, account: string, more = () => ({})) {
      const settings = () => ({ role, account, relayUrl, path: join(folder, `${account}.db`), ...more() });
      const launched = supervised(worker, settings, (report, life) => {
        if (role === 'relay') relayUrl = report.ready ?? relayUrl;
        if (report.fault && !HARMLESS_FAULTS.includes(report.fault)) problems.add(`${account}: ${report.fault}`);
        if (report.accepted !== undefined) accepted.get(account)!.add(report.accepted);
        if (report.status) statuses.set(account, `${account} ${JSON.stringify(report.status)}`);
        if (report.handled) noteHandled(account, report.handled, life);
      });
      processes.push([role, launched]);
      await until(launched.isReady, `${account} to start`);
      return launched;
    }
    function firstUnaccepted(account: string) {
      let number = 0;
      while (accepted.get(account)!.has(number)) number++;
      return number;
    }

    await launch('relay', 'relay', () => ({ port: relayUrl ? Number(new URL(relayUrl).port) : 0 }));
    await Promise.all(RECEIVERS.map((account) => launch('receive', account)));
    const senders = await Promise.all(
      SENDERS.map((account) =>
        launch('send', account, () => ({ receivers: RECEIVERS, from: firstUnaccepted(account) })),
      ),
    );
    const allow = (count: number) =>
      senders.forEach((sender, place) =>
        sender.order(Math.floor((Math.min(count, messages) + place) / senders.length)),
      );

    const perKill = messages / (kills + LEAD_IN_KILLS);
    for (let kill = 0; kill < kills && problems.size === 0; kill++) {
      const [role, victim] = processes[Math.floor(random() * processes.length)];
      const [dueAt, isEarly] = [(kill + random()) * perKill, random() < EARLY_KILLS];
      await until(() => isEarly || victim.isReady(), 'a restart');
      allow((kill + LEAD_IN_KILLS) * perKill);
      await until(() => handled.size >= dueAt, 'mail');
      await sleep(random() * KILL_JITTER_MS);
      await victim.restart();
      tally.kills[role]++;
      progress(`${kill + 1} kills, ${handled.size} messages handled`);
    }
    allow(messages);
    await until(() => handled.size === messages && acceptedCount() === messages, 'the last messages');
    return { ...tally, accepted: acceptedCount(), handled: handled.size, problems: [...problems] };
  } finally {
    await Promise.all(processes.map(([, running]) => running.kill()));
    process.off('exit', removeFolder);
    removeFolder();
  }
}
