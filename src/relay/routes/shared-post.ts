import MultiRecipientMessage from '@signalapp/libsignal-client/dist/SealedSenderMultiRecipientMessage.js';
import { SealstreamError } from '../../core/errors.js';
import { DEVICES_PER_ACCOUNT, GROUP_MEMBERS } from '../../wire/limits.js';
import type { PostResult, SharedPostResult } from '../../wire/posts.js';
import { admits } from '../auth/group-tokens.js';
import { fromBase64, toBase64 } from '../bytes.js';
import type { Context } from '../context.js';
import { type Delivery, takeIn } from '../mail/intake.js';
import { currentNumber } from './group-changes.js';
import type { Handlers } from './handlers.js';
import { checkEnvelope, sealedSenderRefused } from './posts.js';

/**
 * A recipient's message starts with a version byte and 48 bytes of its own key material; the rest is common to all.
 * We cut two bytes later, at a multiple of three, where the base64 of the parts joins to the base64 of the whole.
 */
const HEAD_BYTES = 51;
/** An account's id, three bytes for each device, and its key material. */
const RECIPIENT_BYTES = 17 + 3 * DEVICES_PER_ACCOUNT + 48;

const wrongCount = (): SealstreamError =>
  new SealstreamError('INVALID_REQUEST', `The envelope must name 1 to ${GROUP_MEMBERS} accounts`);
const tooLarge = ({ settings }: Context): SealstreamError =>
  new SealstreamError('MESSAGE_TOO_LARGE', `An envelope may have ${settings.limits.envelopeBytes} bytes`);

/** The varint after the version byte. One of more than two bytes comes out as 16,384 or more. */
const recipientCount = ([, low = 0, high = 0]: Uint8Array): number => (low < 0x80 ? low : low - 0x80 + high * 0x80);

/** The token can be checked only after parsing, so the number of recipients and devices is bounded before. */
function parse(context: Context, envelope: string): MultiRecipientMessage {
  checkEnvelope(envelope);
  const bytes = fromBase64(envelope);
  const count = recipientCount(bytes);
  if (count > GROUP_MEMBERS) throw wrongCount();
  if (bytes.length > context.settings.limits.envelopeBytes + count * RECIPIENT_BYTES) throw tooLarge(context);
  try {
    return new MultiRecipientMessage(bytes);
  } catch {
    throw new SealstreamError('INVALID_REQUEST', 'The envelope is not a multi-recipient sealed message');
  }
}

function split(context: Context, key: string, message: MultiRecipientMessage): Delivery[] {
  let tail: string | undefined;
  return Object.entries(message.recipientsByServiceIdString()).map(([accountId, recipient]) => {
    const bytes = message.messageForRecipient(recipient);
    if (bytes.length > context.settings.limits.envelopeBytes) throw tooLarge(context);
    const head = toBase64(bytes.subarray(0, HEAD_BYTES));
    tail ??= toBase64(bytes.subarray(HEAD_BYTES));
    const { deviceIds, registrationIds } = recipient;
    // One device too many is enough to find the set stale.
    const copies = deviceIds.slice(0, DEVICES_PER_ACCOUNT + 1).map((deviceId, at) => ({
      deviceId,
      registrationId: registrationIds[at] ?? 0,
      head,
      tail,
    }));
    return { key, accountId, copies };
  });
}

function summarize(deliveries: readonly Delivery[], results: readonly PostResult[]): SharedPostResult {
  const refused = deliveries.flatMap(({ accountId }, at) => {
    const refusal = results[at]?.refused;
    return refusal ? [{ accountId, ...refusal }] : [];
  });
  const leftOut = deliveries.flatMap(
    ({ accountId }, at) => results[at]?.leftOut?.map((deviceId) => ({ accountId, deviceId })) ?? [],
  );
  const expiries = results.flatMap(({ expiresAt }) => expiresAt ?? []);
  return {
    duplicate: results.some(({ duplicate }) => duplicate),
    expiresAt: expiries.length > 0 ? Math.min(...expiries) : undefined,
    refused: refused.length > 0 ? refused : undefined,
    leftOut: leftOut.length > 0 ? leftOut : undefined,
  };
}

export function sharedPostRoute(context: Context): Handlers<'sendShared'> {
  return {
    async sendShared({ key, envelope, groupToken, groupId, revision, deliverWithinMs }) {
      const message = parse(context, envelope);
      const accountIds = Object.keys(message.recipientsByServiceIdString());
      if (accountIds.length === 0) throw wrongCount();
      if (!admits(context, groupToken, accountIds)) throw sealedSenderRefused();

      const deliveries = split(context, key, message).map((delivery) => ({ ...delivery, deliverWithinMs }));
      const results = await takeIn(context, deliveries, {
        async veto(tx, repeats) {
          if (repeats > 0 || revision >= (await currentNumber(tx, groupId))) return;
          throw new SealstreamError('GROUP_CONFLICT', 'The group has changed since the revision that the post names');
        },
      });
      return summarize(deliveries, results);
    },
  };
}
