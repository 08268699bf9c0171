import type { DeviceAddress, MailboxMessage } from '../../wire/mailbox.js';
import type { Bytes } from '../bytes.js';
import { Certificates } from '../certificates.js';
import type { Ciphertext, Foreseen } from '../ciphertext.js';
import { type EnvelopeHeader, envelopeFor, type OpenedEnvelope, openEnvelope } from '../envelopes.js';
import type { SessionCopy, SessionStorage } from '../key-storage.js';
import { type LocalDevice, localDevice, type LocalSecrets } from '../local-device.js';
import { Sessions } from '../sessions.js';

// A task works on copies and changes nothing, so it may run anywhere, and its results may be thrown away.

interface Unsealing {
  readonly trustRoot?: string;
  readonly items: readonly MailboxMessage[];
}

interface Decrypting {
  readonly sessions: readonly SessionCopy[];
  readonly items: readonly { readonly sender: DeviceAddress; readonly ciphertext: Ciphertext }[];
}

interface Encrypting {
  /** One for each device of an account. */
  readonly sessions: readonly SessionCopy[];
  readonly identityKey: string;
  readonly certificate?: string;
  readonly now: number;
  readonly items: readonly (EnvelopeHeader & { readonly plaintext: Bytes })[];
}

export interface Encrypted {
  /** For each item, in the order of the sessions. */
  readonly envelopes: readonly (readonly string[])[];
  readonly sessions: readonly SessionCopy[];
}

export interface Tasks {
  /** A result for each item: none if it fails. */
  unseal: { input: Unsealing; result: OpenedEnvelope | undefined };
  /** Likewise. Each decryption starts from the record that the one before it left. */
  decrypt: { input: Decrypting; result: Foreseen | undefined };
  /** One result for all the items. */
  encrypt: { input: Encrypting; result: Encrypted };
}

/** Runs a task. The results may end early, or never begin, and the caller then does the rest of the work itself. */
export type Offload = <Name extends keyof Tasks>(
  name: Name,
  self: LocalSecrets,
  input: Tasks[Name]['input'],
) => AsyncGenerator<Tasks[Name]['result'], void>;

/** With no prekeys, a message that starts a session fails, and is left to the store that can spend them. */
function sessionsOver(local: LocalDevice, copies: readonly SessionCopy[], now = 0): Sessions {
  const nothing = (): undefined => undefined;
  const storage: SessionStorage = {
    session: ({ accountId, deviceId }) =>
      copies.find(({ peer }) => peer.accountId === accountId && peer.deviceId === deviceId),
    hasBaseKey: () => false,
    ...{ saveSession: nothing, deleteSessions: nothing, preKey: nothing, deletePreKey: nothing, addBaseKey: nothing },
  };
  return new Sessions(local, storage, new Date(now));
}

const TASKS: {
  [Name in keyof Tasks]: (
    local: LocalDevice,
    input: Tasks[Name]['input'],
  ) => AsyncGenerator<Tasks[Name]['result'], void>;
} = {
  async *unseal(local, { trustRoot, items }) {
    const certificates = new Certificates(trustRoot);
    for (const message of items) yield await openEnvelope(local, certificates, message).catch(() => undefined);
  },

  async *decrypt(local, { sessions: copies, items }) {
    const sessions = sessionsOver(local, copies);
    for (const { sender, ciphertext } of items) {
      const before = sessions.copy(sender)?.record;
      const trial = before && (await sessions.decrypt(sender, 'durable', ciphertext).catch(() => undefined));
      trial?.keep();
      const after = sessions.copy(sender)?.record;
      const { plaintext, identityKey, registrationId } = trial ?? {};
      yield before && after && plaintext && { before, after, plaintext, identityKey, registrationId };
    }
  },

  async *encrypt(local, { sessions: copies, identityKey, certificate, now, items }) {
    const sessions = sessionsOver(local, copies, now);
    const peers = copies.map(({ peer }) => ({ identityKey, ...peer }));
    const envelopes: string[][] = [];
    for (const item of items) {
      const made: string[] = [];
      for (const peer of peers) {
        const ciphertext = await sessions.encrypt(peer, identityKey, 'durable', item.plaintext);
        made.push(await envelopeFor(local, peer, item, ciphertext, certificate));
      }
      envelopes.push(made);
    }
    yield { envelopes, sessions: copies.flatMap(({ peer }) => sessions.copy(peer) ?? []) };
  },
};

export const onThisThread: Offload = async function* (name, self, input) {
  try {
    yield* TASKS[name](localDevice(self), input);
  } catch {
    // The caller does the rest, and meets the error where it can be reported.
  }
};
