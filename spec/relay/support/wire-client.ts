import { randomBytes } from 'node:crypto';
import { PrivateKey } from '@signalapp/libsignal-client';
import { expect } from 'chai';
import { accountIdOf, accountName } from '../../../src/wire/account-name.js';
import { proofText } from '../../../src/wire/accounts.js';
import { errorResponse, routes } from '../../../src/wire/routes.js';

/** A client of the bare wire. `transport(method, path, body, token)` reaches a core or a server. */

export const base64 = (bytes) => Buffer.from(bytes).toString('base64');
export const fromBase64 = (text) => Buffer.from(text, 'base64');
export const randomId = () => randomBytes(32).toString('base64url');
export const textsOf = (messages) => messages.map(({ envelope }) => fromBase64(envelope).toString());
export const idsOf = (messages) => messages.map(({ messageId }) => messageId);
export const numbered = (count, from = 0) => Array.from({ length: count }, (_, index) => `m${from + index}`);

/** Resolves to the response, checked against its codec. Rejects with the Relay's error and status. */
export async function call(transport, name, body = {}, token = undefined) {
  const { method, path, response } = routes[name];
  const answer = await transport(method, path, JSON.stringify(body), token);
  const json = JSON.parse(answer.body);
  expect((answer.status === 200 ? response : errorResponse).is(json), `the shape of ${name}'s answer`).to.be.true;
  if (answer.status === 200) return json;
  throw Object.assign(new Error(json.error.message), json.error, { status: answer.status, headers: answer.headers });
}

export const errorOf = (promise) =>
  promise.then(
    () => expect.fail('It was not refused'),
    (error) => error,
  );

/** Such as '401 UNAUTHORIZED'. */
export const refusalOf = (promise) => errorOf(promise).then(({ status, code }) => `${status} ${code}`);

/** The Relay does not look inside prekeys. */
export const preKey = (keyId) => ({
  keyId,
  publicKey: base64(randomBytes(33)),
  kyberKey: base64(randomBytes(1569)),
  kyberSignature: base64(randomBytes(64)),
});
export const signedKey = (keyId) => ({ ...preKey(keyId), signature: base64(randomBytes(64)) });

let lastRegistrationId = 0;

/** A device that has not registered yet. */
export function newDevice(transport, account, { identity = PrivateKey.generate(), ...fields }: any = {}) {
  const key = PrivateKey.generate();
  const accountId = accountIdOf(accountName(account));
  const deviceKey = base64(key.getPublicKey().serialize());
  const registration = {
    account,
    accountId,
    deviceKey,
    identityKey: base64(identity.getPublicKey().serialize()),
    registrationId: (lastRegistrationId++ % 16383) + 1,
    accessKey: base64(randomBytes(16)),
    signedKey: signedKey(1),
    oneTimeKeys: [],
    ...fields,
  };

  const device: any = {
    ...registration,
    identity,
    transport,
    async prove(purpose) {
      const { challenge } = await call(device.transport, 'challenge');
      const text = Buffer.from(proofText(purpose, { accountId: device.accountId, deviceKey, challenge }));
      return { challenge, proof: base64(key.sign(text)), identityProof: base64(identity.sign(text)) };
    },
    async register(overrides = {}) {
      const request = { ...registration, ...(await device.prove('register')), ...overrides };
      return Object.assign(device, await call(device.transport, 'register', request));
    },
    async signIn(overrides = {}) {
      const request = { accountId, deviceId: device.deviceId, deviceKey, ...(await device.prove('token')) };
      return Object.assign(device, await call(device.transport, 'token', { ...request, ...overrides }));
    },
    call: (name, body = {}) => call(device.transport, name, body, device.token),
    async post(...posts) {
      return (await device.call('send', { posts })).results;
    },
    /** Posts each text, in requests of 100. */
    async send(to, texts, options = {}) {
      const results: any[] = [];
      for (let at = 0; at < texts.length; at += 100) {
        results.push(...(await device.post(...texts.slice(at, at + 100).map((text) => postTo(to, text, options)))));
      }
      return results;
    },
    pull: (cursor = undefined) => device.call('pull', { cursor }),
    acknowledge: ({ messages = [], receipts = [] }: any) =>
      device.call('acknowledge', {
        messageIds: idsOf(messages),
        receiptIds: receipts.map(({ receiptId }) => receiptId),
      }),
    /** Pulls and acknowledges until nothing is left. */
    async drain() {
      const all: any = { messages: [], receipts: [] };
      for (let more = true; more;) {
        const page = await device.pull();
        await device.acknowledge(page);
        all.messages.push(...page.messages);
        all.receipts.push(...page.receipts);
        more = page.retainedWork;
      }
      return all;
    },
    async createLink() {
      const linkId = randomId();
      await device.call('createLink', { linkId, payload: base64('sealed identity') });
      return linkId;
    },
    link: async () => join(device.transport, account, { identity, linkId: await device.createLink() }),
  };
  return device;
}

export async function join(transport, account, options = {}) {
  return (await newDevice(transport, account, options).register()).signIn();
}

export const refOf = ({ deviceId, registrationId }) => ({ deviceId, registrationId });

/** A post for one device, or for several of one account. */
export function postTo(to, text, options = {}) {
  const devices = [to].flat();
  const envelopes = devices.map((device) => ({ ...refOf(device), envelope: base64(text) }));
  return { key: randomId(), accountId: devices[0].accountId, envelopes, ...options };
}
