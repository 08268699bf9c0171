import { DAY_MS } from '../../../core/durations.js';
import type { DeviceAddress } from '../../../wire/mailbox.js';
import type { Tx } from '../../client-store.js';
import { greet, releaseHeldJobs } from '../../outbox/capabilities.js';
import type { Needs } from '../parts.js';
import { REPAIR_JOB } from '../retries/request.js';

/** An answer shows that this device is online, so a device gets one a day at most. */
const GREETING_INTERVAL_MS = DAY_MS;

/** Hears of this account's new devices, and answers whoever needs to know this device's capabilities. */
export function greetings(parts: Needs<'self' | 'store' | 'events' | 'inbox' | 'outbox'>): void {
  const { self, events, inbox, outbox } = parts;

  function answer(tx: Tx, to: DeviceAddress): void {
    const { greetedAt = {}, devices = [] } = tx.contacts.get(to.accountId) ?? {};
    if (Math.abs(tx.now - (greetedAt[to.deviceId] ?? -Infinity)) < GREETING_INTERVAL_MS) return;
    const current = devices.flatMap(({ deviceId }) => (deviceId in greetedAt ? [[deviceId, greetedAt[deviceId]]] : []));
    tx.contacts.update(to.accountId, {
      greetedAt: { ...(Object.fromEntries(current) as typeof greetedAt), [to.deviceId]: tx.now },
    });
    greet(parts, tx, to, 'answers');
  }

  events.inCommit.announced.listen((tx, device) => releaseHeldJobs(parts, tx, device));
  outbox.define({ greeting: REPAIR_JOB });
  inbox.handle({
    linked: {
      accept(tx, { content: { kind, from, greeting, historyFor, wantsGroups }, body, arrival: { sender } }) {
        if (greeting === 'asks') answer(tx, sender);
        if (wantsGroups) events.inCommit.groupsAsked.fire(tx, sender.accountId);
        if (greeting || sender.accountId !== self.accountId) return;
        events.inCommit.deviceLinked.fire(tx, sender.deviceId);
        return historyFor === undefined ? undefined : { content: { kind, from, historyFor }, body };
      },
      // In its turn, so that the mail from before the link has entered the history.
      perform: ({
        content: { historyFor = '' },
        arrival: {
          sender: { deviceId },
        },
      }) => Promise.resolve((tx) => events.inCommit.historyAsked.fire(tx, { deviceId, linkId: historyFor })),
    },
  });
}
