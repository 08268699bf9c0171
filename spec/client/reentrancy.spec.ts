import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { type Client, type EncryptedEvent, type Hooks, pullHostedRelayAfterWake } from 'sealstream';
import { inWorld } from 'sealstream/testing';
import { refTo, say, withPair } from '../../marbles/sending-helpers.js';

type Command = (client: Client, peer: Client) => unknown;

/** Those that leave the client running can follow each other in one hook. */
const COMMANDS: Record<string, Command> = {
  send: (client) => client.send('alice', 'x'),
  'send to itself': (client) => client.send('bob', 'x'),
  'ephemeral send': (client) => client.send('alice', 'x', { ephemeral: true }),
  enqueue: (client) => client.enqueue('alice', 'x'),
  sendStatus: (client) => firstValueFrom(client.sendStatus('first')),
  markRead: (client, peer) => client.markRead(refTo(peer, 'a')),
  markViewed: (client, peer) => client.markViewed(refTo(peer, 'a')),
  discard: (client) => client.discard('unknown'),
  safetyNumber: (client) => client.safetyNumber('alice'),
  trustIdentity: async (client) =>
    client.trustIdentity({ account: 'alice', safetyNumber: await client.safetyNumber('alice') }),
  devices: (client) => Promise.all([client.devices.list(), client.devices.createLinkCode()]),
  async groups(client) {
    const { groupId } = await client.groups.create({ title: 't', members: ['alice'] });
    await client.groups.removeMembers(groupId, ['alice']);
    await client.groups.addMembers(groupId, ['alice']);
    await client.send({ groupId }, 'x');
    await client.groups.leave(groupId);
  },
  wake: (client) => pullHostedRelayAfterWake({ client }),
  stopRelaySubscription: (client) => client.stopRelaySubscription(),
  startRelaySubscription: (client) => client.startRelaySubscription(),
};
const RUNS: Record<string, Command>[] = [
  { ...COMMANDS, stop: (client) => client.stop() },
  { close: (client) => client.close() },
];

/** Each hook, and the commands that would wait for it. */
const HOOKS: [keyof Hooks, string | undefined, string[]][] = [
  ['onMessageDecrypted', undefined, ['wake']],
  ['onEphemeral', undefined, ['wake']],
  ['onReceipt', 'relay', ['wake']],
  ['onReceipt', 'delivered', ['wake']],
  ['onMessageEncrypted', 'message', ['send', 'wake']],
  ['onMessageEncrypted', 'ephemeral', ['ephemeral send', 'wake']],
  ['onMessageEncrypted', 'delivered', ['wake']],
  ['onMessageEncrypted', 'read', ['wake']],
  ['onBatchStart', undefined, []],
  ['onBatchEnd', undefined, []],
];

describe('a command that a hook awaits', () => {
  for (const [name, kind, refused] of HOOKS) {
    for (const commands of RUNS) {
      it(`never hangs: ${'close' in commands ? 'close()' : 'every other'} in ${name}${kind ? ` (${kind})` : ''}`, () =>
        inWorld({ until: '1m' }, async ({ client, now, advance, record }) => {
          const outcomes: Record<string, unknown> = {};
          let hasRun = false;
          async function hook(value?: { kind?: string }) {
            if (hasRun || value?.kind !== kind) return;
            hasRun = true;
            for (const [command, run] of Object.entries(commands)) {
              const start = now();
              const code = await (async () => void (await run(bob, alice)))().catch((error) => error.code);
              outcomes[command] = code ?? now() - start;
            }
          }
          const alice = await client('alice');
          const bob = await client('bob', { hooks: { onMessageDecrypted() {}, [name]: hook } });
          record(alice.consume());
          for (const step of [
            () => say(bob, 'alice', 'first'),
            () => say(alice, 'bob', 'a'),
            () => alice.send('bob', '', { ephemeral: true }),
            () => bob.send('alice', '', { ephemeral: true }),
            () => bob.markRead(refTo(alice, 'a')),
          ]) {
            if (!hasRun) await step().catch(({ code }) => expect(code).to.equal('CLIENT_STOPPED'));
            await advance('10s');
          }

          // T6: only a delivery receipt's own hook waits, for the deadline of stop().
          const waitOf = (command: string) =>
            name === 'onMessageEncrypted' && kind === 'delivered' && ['stop', 'close'].includes(command) ? 5000 : 0;
          const expected = Object.keys(commands).map((command) => [
            command,
            refused.includes(command) ? 'REENTRANT_CALL' : waitOf(command),
          ]);
          expect(outcomes).to.eql(Object.fromEntries(expected));
        }));
    }
  }

  /** Runs `hook` in Alice's `onMessageEncrypted`, and gives the codes with which it failed. */
  async function refusalsIn(
    hook: (event: EncryptedEvent, client: Client, bob: Client) => Promise<unknown> | false,
    ...to: string[]
  ) {
    const codes: string[] = [];
    await withPair({}, async ({ bob, alice, client, restart, now }) => {
      await client('carol');
      const sender = await restart(alice, {
        hooks: {
          onMessageEncrypted: (event) =>
            Promise.resolve(hook(event, sender, bob)).catch(({ code }) => codes.push(code)),
        },
      });
      await Promise.all(to.map((account) => say(sender, account, `to ${account}`)));
      expect(now()).to.equal(0);
    });
    return codes;
  }

  it('is refused when it would wait for an outer hook, by way of a read receipt', async () => {
    const codes = await refusalsIn(
      ({ kind }, client, bob) => (kind === 'message' ? client.markRead(refTo(bob, 'a')) : client.send('bob', 'x')),
      'bob',
    );
    expect(codes).to.eql(['REENTRANT_CALL']);
  });

  it("is refused when two hooks would wait for each other's recipient", async () => {
    const codes = await refusalsIn(
      ({ to, clientMessageIds }, client) =>
        clientMessageIds[0] === `to ${String(to)}` && client.send(to === 'bob' ? 'carol' : 'bob', 'x'),
      'bob',
      'carol',
    );
    expect(codes).to.eql(['REENTRANT_CALL']);
  });
});
