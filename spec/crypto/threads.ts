import { setTimeout as sleep } from 'node:timers/promises';
import { identifiedEnvelope } from '../../src/crypto/envelopes.js';
import { newAccountSecrets } from '../../src/crypto/identity.js';
import { accountIdOf } from '../../src/wire/account-name.js';

export const moduleOf = (source: string) => new URL(`data:text/javascript,${encodeURIComponent(source)}`);

/** The thread's entry, from its source. */
export const SCRIPT = moduleOf(`(await import('${import.meta.resolve('tsx/esm/api')}')).register();
  await import('${new URL('../../src/entries/crypto-thread.ts', import.meta.url)}');`);

export const SELF = { accountId: accountIdOf('bob'), deviceId: 1, registrationId: 1, ...newAccountSecrets() };

const ciphertext: any = { type: () => 2, serialize: () => Buffer.alloc(8) };

/** A task whose envelopes have the serials from 0 up. */
export const unsealing = (count: number) => ({
  items: Array.from({ length: count }, (_, serial) => ({
    messageId: `${serial}`,
    enqueuedAt: 0,
    sender: { accountId: accountIdOf('alice'), deviceId: 1 },
    envelope: identifiedEnvelope({ serial, application: true }, ciphertext),
  })),
});

/** Polls until a thread has answered a task, and is free again. */
export async function untilReady(offload) {
  for (let answers = 0; answers === 0; await sleep(10)) {
    for await (const opened of offload('unseal', SELF, unsealing(16))) if (opened) answers++;
  }
}
