import type { Bytes } from '../../core/bytes.js';
import { hasCode, SealstreamError, withDetails } from '../../core/errors.js';
import { KNOWN_KINDS } from '../../protocol/content.js';
import { invalidEnvelope } from '../../protocol/errors.js';
import { envelopeKey } from '../../protocol/ids.js';
import { CONTENT_VERSION } from '../../protocol/plaintext.js';
import type { UnknownContent } from '../../store/held-mail.js';
import { parseJson } from '../../wire/codec.js';
import type { Tx } from '../client-store.js';
import { UNKNOWN_CONTENT_IN_ALL, UNKNOWN_CONTENT_PER_SENDER } from '../limits.js';
import { accept, type Origin } from './accept.js';
import { parse } from './decrypt.js';
import type { InboxDeps } from './work.js';

// A decryption cannot be repeated, so content that only a later release can read is kept as plaintext until then.

/** Changes whenever a release can read more. */
const READER = `${CONTENT_VERSION} ${KNOWN_KINDS.join()}`;

type KeptOrigin = Origin & { readonly serial: number; readonly groupId?: string };

export function upgradeRequired(consequence: string, messageId: string): SealstreamError {
  const message = `A message needs a newer release of Sealstream. ${consequence}`;
  return new SealstreamError('UPGRADE_REQUIRED', message, { messageId });
}

export function keepUnknown({ report }: InboxDeps, tx: Tx, origin: KeptOrigin, plaintext: Bytes): void {
  const { sender, serial, relayId } = origin;
  tx.inbox.mark(envelopeKey(sender, serial), tx.stamp);
  if (tx.blocks.has(sender.accountId)) return;
  const { own, all } = tx.unknownContent.counts(sender.accountId);
  const hasRoom = own < UNKNOWN_CONTENT_PER_SENDER && all < UNKNOWN_CONTENT_IN_ALL;
  if (hasRoom) tx.unknownContent.add(sender.accountId, READER, JSON.stringify(origin), plaintext);
  const lost = 'A message is lost: it needs a newer release of Sealstream, and too many such messages are waiting';
  const fault = hasRoom
    ? upgradeRequired('It is kept, and will be handled after an upgrade', relayId)
    : new SealstreamError('MESSAGE_LOST', lost, { messageId: relayId });
  tx.afterCommit(() => report(fault));
}

function readAgain(deps: InboxDeps, tx: Tx, { seq, arrival, plaintext }: UnknownContent): void {
  const origin = parseJson(arrival) as KeptOrigin | undefined;
  try {
    if (!origin?.sender) throw invalidEnvelope('its row in the store is damaged');
    const { fields, payload } = parse(tx, plaintext, origin, false);
    if (!fields || !payload) return tx.unknownContent.markTried(seq, READER);
    accept(deps, tx, `upgraded.${envelopeKey(origin.sender, origin.serial)}`, origin, fields, payload);
  } catch (error) {
    if (!hasCode(error, 'INVALID_ENVELOPE', 'DECRYPTION_FAILED')) throw error;
    tx.afterCommit(() => deps.report(withDetails(error, { messageId: origin?.relayId })));
  }
  tx.unknownContent.delete(seq);
}

/** Takes in what an earlier release kept, as far as this one can read it. */
export function readKept(deps: InboxDeps, tx: Tx): void {
  for (let row = tx.unknownContent.next(READER, 0); row; row = tx.unknownContent.next(READER, row.seq))
    readAgain(deps, tx, row);
}
