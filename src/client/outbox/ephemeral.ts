import { asSealstreamError, type SealstreamError } from '../../core/errors.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { SendResult } from '../api.js';
import { disputeError, membershipError, pinMembers } from '../groups/membership.js';
import { inBatches } from '../queues.js';
import { laneOf } from './admit.js';
import { runEncryptedHook } from './announce.js';
import { type Draft, writeDraft } from './draft.js';
import type { Postal } from './postal.js';
import { resultOf } from './sends.js';
import { unstoredPosts } from './unstored.js';

/** Small enough that a burst does not overflow the recipient's queue by itself. */
const EPHEMERALS_PER_REQUEST = 20;

export const ephemeralLaneOf = (draft: Draft): string => `ephemeral:${laneOf(draft.to)}`;

/** Sends drafts that are all for one recipient. A group's go pairwise to each member, and never under a sender key. */
async function sendTogether(
  postal: Postal,
  drafts: readonly Draft[],
  lane: string,
  call: RelayCall,
): Promise<SendResult[]> {
  const { to } = drafts[0] as Draft;
  const groupId = 'groupId' in to ? to.groupId : undefined;
  const group = groupId === undefined ? undefined : postal.peek().groups.get(groupId);
  const refusal =
    groupId === undefined
      ? undefined
      : (membershipError(group, postal.self.accountId) ?? (group && disputeError(group)));
  if (refusal) throw refusal;
  if (group) await postal.transact((tx) => pinMembers(tx, group));

  const written = drafts.map((draft) => ({ ...draft, ...writeDraft(postal, draft, group) }));
  const members = Object.entries(group?.members ?? {}).filter(([accountId]) => accountId !== postal.self.accountId);
  const recipients = 'account' in to ? [to] : members.map(([accountId, { account }]) => ({ accountId, account }));

  let announced: Promise<void> | undefined;
  async function announceAll(): Promise<void> {
    const recipient = 'account' in to ? to.account : { ...to };
    for (const { clientMessageId } of drafts)
      await runEncryptedHook(
        postal,
        lane,
        { kind: 'ephemeral', to: recipient, clientMessageIds: [clientMessageId] },
        call,
      );
  }

  const payloads = written.map(({ payload }) => payload);
  const failures: { account: string; error: SealstreamError }[] = [];
  const counts = await Promise.all(
    recipients.map(({ accountId, account }) => {
      const post = unstoredPosts(
        postal,
        { accountId, name: account, groupId, channel: 'ephemeral-out' },
        payloads,
        call,
      );
      return post({ announce: () => (announced ??= announceAll()) }).catch((error: unknown) => {
        failures.push({ account, error: asSealstreamError(error) });
        return 0;
      });
    }),
  );
  if (failures[0] && failures.length === recipients.length) throw failures[0].error;
  const tally = {
    devices: counts.reduce((sum, count) => sum + count, 0),
    skipped: failures.map(({ account, error }) => ({ account, code: error.code })),
  };
  return written.map((draft) => resultOf(postal, { ...draft, tally }));
}

/** Ephemeral sends get one try, in call order for each recipient, and leave nothing in the outbox. */
export function ephemeralSender(postal: Postal): (draft: Draft) => Promise<SendResult> {
  const send = inBatches<{ draft: Draft; call: RelayCall }, SendResult>(postal.runtime, {
    // A batch fails as one, so a send that the hook may refuse goes alone.
    maxSize: postal.config.hooks.onMessageEncrypted ? 1 : EPHEMERALS_PER_REQUEST,
    run: (items, lane) =>
      sendTogether(
        postal,
        items.map(({ draft }) => draft),
        lane,
        (items.at(-1) as { call: RelayCall }).call,
      ),
  });
  return (draft) => send({ draft, call: postal.call() }, ephemeralLaneOf(draft));
}
