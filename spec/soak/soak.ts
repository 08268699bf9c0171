import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { seededRandom } from '../../src/testing/random.js';
import { DEVICES, enrol, owedTo, pathOf } from './devices.js';
import { bundleWorker, type Supervised, supervised } from './processes.js';

const SENDERS = ['alice', 'bob'];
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
  /** For each message: the life in which each device last handled it. */
  const lives = new Map<string, Map<string, number>>();
  /** The messages that every device which is owed them has handled. */
  const handled = new Set<string>();
  const lastNumbers = new Map<string, number>();
  const statuses = new Map<string, string>();
  const tally = { handOffs: 0, repeats: 0, kills: { relay: 0, send: 0, receive: 0 } };
  const acceptedCount = () => [...accepted.values()].reduce((sum, { size }) => sum + size, 0);
  let relayUrl: string | undefined;
  let recipients: any[] = [];

  function noteHandled(device: string, id: string, life: number) {
    const [sender, number] = id.split(' ');
    const to = recipients[Number(number) % recipients.length];
    const stream = `${sender} to ${to.groupId ? 'the group' : to}, on ${device},`;
    const [owed, handledBy] = [owedTo(sender, to), lives.get(id) ?? new Map<string, number>()];
    if (!owed.includes(device)) problems.add(`${device} was handed ${id}, which is not for it`);
    if (handledBy.get(device) === life) problems.add(`${device} was handed ${id} twice with no kill between`);
    if (handledBy.has(device)) tally.repeats++;
    else if (Number(number) < (lastNumbers.get(stream) ?? 0)) problems.add(`${stream} came out of order at ${number}`);
    else lastNumbers.set(stream, Number(number));
    tally.handOffs++;
    lives.set(id, handledBy.set(device, life));
    if (handledBy.size === owed.length) handled.add(id);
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
    async function launch({ name, account, role }, more = () => ({})) {
      const settings = () => ({ role, account, relayUrl, path: pathOf(folder, name), ...more() });
      const launched = supervised(worker, settings, (report, life) => {
        if (role === 'relay') relayUrl = report.ready ?? relayUrl;
        if (report.fault && !HARMLESS_FAULTS.includes(report.fault)) problems.add(`${name}: ${report.fault}`);
        if (report.accepted !== undefined) accepted.get(account)!.add(report.accepted);
        if (report.status) statuses.set(name, `${name} ${JSON.stringify(report.status)}`);
        if (report.handled) noteHandled(name, report.handled, life);
      });
      processes.push([role, launched]);
      await until(launched.isReady, `${name} to start`);
      return launched;
    }
    function firstUnaccepted(account: string) {
      let number = 0;
      while (accepted.get(account)!.has(number)) number++;
      return number;
    }

    await launch({ name: 'relay', account: '', role: 'relay' }, () => ({
      port: relayUrl ? Number(new URL(relayUrl).port) : 0,
    }));
    recipients = await enrol(relayUrl!, folder);
    const launched = await Promise.all(
      DEVICES.map((device) =>
        launch(device, () => (device.role === 'send' ? { recipients, from: firstUnaccepted(device.account) } : {})),
      ),
    );
    const senders = launched.filter((_, index) => DEVICES[index].role === 'send');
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
