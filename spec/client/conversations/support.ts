import { buffer } from 'node:stream/consumers';
import { jwt, withDevices } from '../groups/support.js';

export { codeOf, failureOf } from '../groups/support.js';

/** What a live query emits first. */
export function current(query$): any {
  let value;
  let failure;
  query$.subscribe({ next: (emitted) => (value = emitted), error: (error) => (failure = error) }).unsubscribe();
  if (failure) throw failure;
  return value;
}

export const entries = (device, of, options?) => current(device.conversations.timeline(of, options));
export const texts = (device, of, options?) => entries(device, of, options).map(({ body }) => body);
export const states = (device, of) => entries(device, of).map(({ state }) => state);
export const unread = (device) => current(device.conversations.list$).map(({ unread }) => unread);
/** Whether a message came sealed is all that two devices may see differently. */
export const comparable = (device, of) => entries(device, of).map((entry) => ({ ...entry, arrivedSealed: undefined }));

export const PASSPHRASE = { passphrase: 'correct horse' };
export const exported = async (device) => buffer(await device.conversations.export(PASSPHRASE));
export const imported = (device, bytes, options = PASSPHRASE) =>
  device.conversations.import(new Blob([bytes]), options);

/** A world whose devices keep a history, and the updates that they are told of, unless their options say otherwise. */
export const withHistories = (test: (tools: any) => unknown, options = {}) =>
  withDevices((world) => {
    async function keeping(make, given: any = {}) {
      const [updates, got]: any[][] = [[], []];
      const hooks = {
        onUpdate: (update) => updates.push(update),
        ...(given.history === false && { onMessageDecrypted: (message) => got.push(message) }),
        ...given.hooks,
      };
      return Object.assign(await make({ history: true, ...given, hooks }), { updates, got });
    }
    const device = (account, given?) => keeping((all) => world.device(account, all), given);
    async function devices(accounts, given?) {
      const all: any[] = [];
      for (const account of accounts.split(' ')) all.push(await device(account, given));
      return all;
    }
    /** Sends a message, lets it arrive, and gives it as a target. */
    async function say(from, to, body, sendOptions?) {
      const { id } = await from.send(to, body, sendOptions);
      await world.settle();
      const sender = { account: from.account, deviceId: from.deviceId };
      return { id, sender, ...(typeof to === 'string' ? { sentTo: to } : { ...to, sentTo: to.groupId }) };
    }
    const client = (account, given) =>
      world.client(account, { getIdentityAssertion: () => jwt({ sub: account }), ...given });
    return test({
      ...world,
      client,
      device,
      devices,
      say,
      link: (to, given?) => keeping((all) => world.link(to, all), given),
    });
  }, options);
