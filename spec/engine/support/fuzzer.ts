import { type Bytes, toUtf8 } from '../../../src/core/bytes.js';
import { CIPHERTEXT, type SenderKey } from '../../../src/engine/engine.js';
import { keyPairOf } from '../../../src/engine/portable/curve.js';
import { concat } from '../../../src/engine/portable/primitives.js';
import { writeContent } from '../../../src/engine/portable/sealed-content.js';
import { sealV1 } from '../../../src/engine/portable/sealed-sender-v1.js';
import { SenderKeyRecord } from '../../../src/engine/portable/sender-keys.js';
import { Authority, cutFor } from './authority.js';
import { both, bothDecrypt, plain } from './both.js';
import { type Chance, seeded } from './chance.js';
import { connected, type Device, NOW, strangers } from './device.js';
import { forge } from './forge.js';
import { mutate } from './mutations.js';

type Damage = (genuine: Bytes) => Bytes;

interface Target {
  /** Its part of the inputs. Where an input costs public-key operations, the part is small. */
  readonly share: number;
  /** Gives both engines a damaged input, demands the same verdict, and tells whether they took it. */
  run(damage: Damage): Promise<unknown>;
}

type Targets = Record<string, Target>;

/** The two devices after each of the first messages of a conversation, on one engine, so that the seed fixes them. */
async function moments(count: number): Promise<[sender: Device, receiver: Device][]> {
  const devices = strangers('fuzzed conversation');
  for (const device of devices) device.cipher = device.engine;
  let [sender, receiver] = await connected('', devices);
  const snapshot = (device: Device): Device => Object.create(device, { record: { value: device.record } });
  const snapshots: [Device, Device][] = [];
  for (let i = 0; i < count; i++, [sender, receiver] = [receiver, sender]) {
    await sender.tell();
    snapshots.push([snapshot(sender), snapshot(receiver)]);
  }
  return snapshots;
}

async function sessionTargets(chance: Chance): Promise<Targets> {
  const [alice, bob] = strangers('fuzzed start');
  alice.cipher = alice.engine;
  await alice.start();
  const first = await alice.send();
  const pairs = await moments(46);
  const [sender, receiver] = pairs[0]!;
  const later = forge(sender);
  const receives = async (to: Device, type: number, bytes: Bytes): Promise<unknown> =>
    (await bothDecrypt(to.session, [{ type, bytes }], to.preKeys)).record;
  const records = [alice.record!, sender.record!, alice.engine.archiveSession(receiver.record!)!];
  const request = alice.engine.wrapRetryRequest(alice.engine.writeRetryRequest(later, 77, 2)!).bytes;
  return {
    'an in-session message': {
      share: 120,
      run: (damage) => both('writeRetryRequest', { ...later, bytes: damage(later.bytes) }, 1, 1),
    },
    'an authenticated in-session message': {
      share: 15,
      run: (damage) => receives(receiver, later.type, forge(sender, { bytes: damage }).bytes),
    },
    'an authenticated post-quantum message': {
      share: 30,
      run(damage) {
        const [from, to] = chance.pick(pairs);
        return receives(to, later.type, forge(from, { fields: ({ spqr }) => ({ spqr: damage(spqr!) }) }).bytes);
      },
    },
    'a prekey message': {
      share: 120,
      async run(damage) {
        const ciphertext = { ...first, bytes: damage(first.bytes) };
        await both('preKeyIdsOf', ciphertext);
        return both('writeRetryRequest', ciphertext, 1, 1);
      },
    },
    'a prekey message that is decrypted': { share: 5, run: (damage) => receives(bob, first.type, damage(first.bytes)) },
    'a session record': {
      share: 100,
      async run(damage) {
        const record = damage(chance.pick(records));
        await both('sendsTo', record, NOW);
        await both('sendsUnder', record, sender.state.sending!.ratchetKey);
        return both('archiveSession', record);
      },
    },
    'a retry request': { share: 160, run: (damage) => both('readRetryRequest', damage(request)) },
  };
}

async function senderKeyTargets(): Promise<Targets> {
  const [{ engine, local }] = strangers('fuzzed sender key');
  const key: SenderKey = { sender: local, distributionId: local.accountId };
  const shared = await engine.shareSenderKey(key);
  const signingKey = SenderKeyRecord.decode(shared.record).states[0]!.signingKey!.privateKey;
  const { bytes } = (await engine.groupEncrypt({ ...key, record: shared.record }, toUtf8('hello'))).ciphertext;
  const member = { ...key, record: await engine.receiveSenderKey(key, shared.distribution) };
  return {
    'a distribution message': {
      share: 120,
      async run(damage) {
        const distribution = damage(shared.distribution);
        await both('distributionIdOf', 'distribution', distribution);
        return both('receiveSenderKey', member, distribution);
      },
    },
    'a group message': { share: 140, run: (damage) => both('distributionIdOf', 'message', damage(bytes)) },
    'a signed group message': {
      share: 4,
      run(damage) {
        const signed = damage(bytes.subarray(0, -64));
        return both('groupDecrypt', member, concat(signed, engine.sign(signingKey, signed)));
      },
    },
    'a sender key record': { share: 100, run: (damage) => both('isSenderKeyRecord', damage(shared.record)) },
  };
}

async function sealedTargets(chance: Chance): Promise<Targets> {
  const [alice, bob] = strangers('fuzzed seal');
  const { engine, local } = alice;
  const authority = new Authority(seeded('fuzzed authority'));
  const signer = authority.serverCertificate();
  const certificate = authority.certificate(alice);
  const content = { ciphertext: { type: CIPHERTEXT.preKey, bytes: toUtf8('inner') }, header: toUtf8('header') };
  const [single] = await engine.seal(local, certificate, bob.identityKey, [content]);
  const shared = await engine.sealForMany(
    local,
    certificate,
    [{ ...bob.local, identityKey: bob.identityKey }],
    content,
  );
  const identity = await keyPairOf(local.identityPrivateKey);
  const unseals = async (envelope: Bytes): Promise<unknown> => (await both('unseal', bob.local, [envelope]))[0];
  const reads = (bytes: Bytes): Promise<unknown> => both('readCertificate', bytes, authority.trustRoot);
  const issued = authority.endorse([local.accountId, bob.local.accountId]);
  const signature = engine.sign(local.identityPrivateKey, certificate);
  return {
    'a seal for one': { share: 8, run: (damage) => unseals(damage(single!)) },
    'a seal for many': { share: 4, run: (damage) => unseals(damage(cutFor(shared, bob))) },
    'the content of a seal': {
      share: 12,
      run: async (damage) =>
        unseals(await sealV1(identity, bob.identityKey, damage(writeContent(certificate, content)), chance)),
    },
    'a certificate': { share: 8, run: (damage) => reads(damage(certificate)) },
    'a signed sender certificate': {
      share: 5,
      run: (damage) => reads(authority.certificate(alice, { signer }, damage)),
    },
    'a signed server certificate': {
      share: 2,
      run: (damage) => reads(authority.certificate(alice, { signer: authority.serverCertificate(1, damage) })),
    },
    endorsements: {
      share: 4,
      run(damage) {
        const part = chance.pick(['response', 'response', 'publicParams', 'masterKey'] as const);
        return both('receiveEndorsements', { ...issued, [part]: damage(issued[part]) });
      },
    },
    'a public key': { share: 38, run: (damage) => both('isPublicKey', damage(alice.identityKey)) },
    'a signature and its key': {
      share: 5,
      run: (damage) =>
        chance.below(2)
          ? both('verify', damage(alice.identityKey), certificate, signature)
          : both('verify', alice.identityKey, certificate, damage(signature)),
    },
  };
}

export interface Tally {
  readonly target: string;
  readonly inputs: number;
  readonly accepted: number;
  readonly differences: readonly string[];
}

/** Runs about `total` inputs, and yields the outcome for each parser. */
export async function* fuzz(seed: string | number, total: number, only = ''): AsyncGenerator<Tally> {
  const chance = seeded(seed);
  const targets = {
    ...(await sessionTargets(chance)),
    ...(await senderKeyTargets()),
    ...(await sealedTargets(chance)),
  };
  const shares = Object.values(targets).reduce((sum, { share }) => sum + share, 0);
  for (const [target, { share, run }] of Object.entries(targets).filter(([name]) => name.includes(only))) {
    // Otherwise a refusal of every input would pass for agreement.
    if (!(await run((genuine) => genuine))) throw new Error(`Refused without damage: ${target}`);
    const tally = { target, inputs: Math.ceil((total * share) / shares), accepted: 0, differences: [] as string[] };
    let input: Bytes | undefined;
    const damage: Damage = (genuine) => {
      input = mutate(genuine, chance);
      while (chance.below(4) === 0) input = mutate(input, chance);
      return input;
    };
    for (let i = 0; i < tally.inputs; i++)
      await run(damage).then(
        (accepted) => accepted && tally.accepted++,
        (error: Error) => tally.differences.push(`${String(plain(input))}\n${error.message}`),
      );
    yield tally;
  }
}
