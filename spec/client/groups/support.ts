import {
  groupDecrypt,
  SenderKeyMessage,
  SenderKeyRecord,
  sealedSenderDecryptToUsmc,
} from '@signalapp/libsignal-client';
import MultiRecipientMessage from '@signalapp/libsignal-client/dist/SealedSenderMultiRecipientMessage.js';
import { SignJWT } from 'jose';
import { memoryStore } from 'sealstream';
import { inWorld, type World, type WorldOptions } from 'sealstream/testing';
import { writeRevision } from '../../../src/client/features/groups/revision.js';
import { libsignal } from '../../../src/engine/libsignal/libsignal.js';
import { addressOf } from '../../../src/engine/libsignal/stores.js';
import { publicKeyOf } from '../../../src/protocol/keys.js';
import { openStore, storeOver } from '../../../src/store/store.js';
import { tablesOf } from '../../../src/store/tables.js';
import { accountIdOf } from '../../../src/wire/account-name.js';
import { identityStoreOf } from '../../protocol/support.js';

export const registration = { secret: 's'.repeat(32), issuer: 'app', audience: 'relay' };

export const jwt = (claims) =>
  new SignJWT({ iss: 'app', aud: 'relay', exp: 4e9, ...claims })
    .setProtectedHeader({ alg: 'HS256' })
    .sign(Buffer.from(registration.secret));

export const failureOf = (promise): Promise<any> =>
  promise.then(
    () => Promise.reject(new Error('Expected a rejection')),
    (error) => error,
  );

export const codeOf = async (promise) => (await failureOf(promise)).code;

/** Devices that keep what they are shown, through restarts too, and whose stores a test can look into. */
function cast(world: World) {
  async function device(account, options = {}) {
    const store = memoryStore();
    const self: any = { got: [], faults: [], bodies: () => self.got.map(({ body }) => body) };
    const adopt = (client) => {
      client.faults$.subscribe(({ code }) => self.faults.push(code));
      return Object.assign(self, client, { client });
    };
    self.tables = () => tablesOf(self.sql);
    self.restart = async (changes?) => adopt(await world.restart(self.client, changes));
    return adopt(
      await world.client(account, {
        store: storeOver(() => (self.sql = openStore(store))),
        hooks: { onMessageDecrypted: (message) => self.got.push(message) },
        getIdentityAssertion: () => jwt({ sub: account, reregister: true }),
        ...options,
      }),
    );
  }
  async function devices(accounts, options = {}) {
    const all: any[] = [];
    for (const account of accounts.split(' ')) all.push(await device(account, options));
    return all;
  }
  const settle = () => world.advance('10s');
  return {
    device,
    devices,
    settle,
    link: async (to, options = {}) => device(to.account, { linkCode: await to.devices.createLinkCode(), ...options }),
    /** A group that everybody has heard of, as a recipient. */
    async group(founder, members, admins: any[] = []) {
      const names = (list) => list.map(({ account }) => account);
      const { groupId } = await founder.groups.create({
        title: 'Climbers',
        members: names(members),
        admins: names(admins),
      });
      await settle();
      return { groupId };
    },
  };
}

/** A world in which `device()` with a name that is taken is a reinstall. */
export const withDevices = (test: (tools: World & ReturnType<typeof cast>) => unknown, options: WorldOptions = {}) =>
  inWorld({ ...options, relay: { registration, ...options.relay } }, (world) => test({ ...world, ...cast(world) }));

export function secretsOf(device) {
  const enrolment = device.tables().settings.get('enrolment');
  return {
    ...enrolment,
    accountId: accountIdOf(device.account),
    identityKey: publicKeyOf(libsignal, enrolment.identityPrivateKey),
  };
}

/** The next revision as `holder` could write it, with the group's key, under any name and key. */
export function forge(holder, { groupId }, signer, change) {
  const { key, head, hashes } = holder.tables().groups.get(groupId);
  const next = { add: [], remove: [], promote: [], number: head + 1, previous: hashes.at(-1), ...change };
  return writeRevision(libsignal, signer, key, next).box;
}

export const senderKeysOf = (device) =>
  device.sql.all('SELECT record FROM sender_keys').map(({ record }) => Buffer.from(record));

export const recipientsOf = (post) =>
  new MultiRecipientMessage(Buffer.from(post.body.envelope, 'base64')).recipientsByServiceIdString();

/** Takes the seal off a shared post with a recipient's identity key, which leaves what the sender key protects. */
export async function unsealed(post, recipient) {
  const self = secretsOf(recipient);
  const message = new MultiRecipientMessage(Buffer.from(post.body.envelope, 'base64'));
  const bytes = message.messageForRecipient(message.recipientsByServiceIdString()[self.accountId]);
  const contents = (await sealedSenderDecryptToUsmc(bytes, identityStoreOf(self))).contents();
  return SenderKeyMessage.deserialize(contents);
}

/** Whether libsignal opens the message with any of these sender keys. */
export async function opens(records, message) {
  const sender = addressOf({ accountId: accountIdOf('anybody'), deviceId: 1 });
  const tries = records.map((record) => {
    const store: any = { getSenderKey: async () => SenderKeyRecord.deserialize(record), saveSenderKey: async () => {} };
    return groupDecrypt(sender, store, message.serialize());
  });
  return (await Promise.allSettled(tries)).some(({ status }) => status === 'fulfilled');
}
