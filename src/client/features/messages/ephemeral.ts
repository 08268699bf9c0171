import { asSealstreamError, type SealstreamError } from '../../../core/errors.js';
import type { GroupState } from '../../../store/groups.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { SendResult } from '../../api.js';
import { inBatches } from '../../concurrency.js';
import { askApproval } from '../../outbox/approval.js';
import { recipientOf, resultOf } from '../../outbox/sends.js';
import { disputeError, membershipError, pinMembers } from '../groups/membership.js';
import type { Needs } from '../parts.js';
import { type Draft, queueOf, writeDraft } from './draft.js';

/** Small enough that a burst does not overflow the recipient's queue by itself. */
const EPHEMERALS_PER_REQUEST = 20;

type Deps = Needs<'self' | 'config' | 'store' | 'call' | 'nextTurn' | 'outbox'>;

export const ephemeralQueueOf = (draft: Draft): string => `ephemeral:${queueOf(draft.to)}`;

async function groupToWriteTo({ self, store }: Deps, groupId: string): Promise<GroupState> {
  const group = store.read().groups.get(groupId) as GroupState;
  const refusal = membershipError(group, self.accountId) ?? disputeError(group);
  if (refusal) throw refusal;
  await store.write((tx) => pinMembers(tx, group));
  return group;
}

/** Sends drafts that are all for one recipient. A group's go pairwise to each member, and never under a sender key. */
async function sendTogether(
  deps: Deps,
  drafts: readonly Draft[],
  queue: string,
  call: RelayCall,
): Promise<SendResult[]> {
  const { self, outbox } = deps;
  const { to } = drafts[0] as Draft;
  const group = 'groupId' in to ? await groupToWriteTo(deps, to.groupId) : undefined;
  const written = drafts.map((draft) => ({ ...draft, ...writeDraft(self, draft, group) }));
  const members = Object.entries(group?.members ?? {}).filter(([accountId]) => accountId !== self.accountId);
  const recipients = 'account' in to ? [to] : members.map(([accountId, { account }]) => ({ accountId, account }));

  let approved: Promise<void> | undefined;
  async function approveAll(): Promise<void> {
    for (const { clientMessageId } of drafts) {
      const event = { kind: 'ephemeral', to: recipientOf(to), clientMessageIds: [clientMessageId] } as const;
      await askApproval(outbox.deps, queue, event, call);
    }
  }

  const payloads = written.map(({ payload }) => payload);
  const failures: { account: string; error: SealstreamError }[] = [];
  const counts = await Promise.all(
    recipients.map(({ accountId, account }) =>
      outbox
        .unstored({ accountId, name: account, groupId: group?.groupId, channel: 'ephemeral-out' }, payloads, call)
        .send({ approve: () => (approved ??= approveAll()) })
        .catch((error: unknown) => (failures.push({ account, error: asSealstreamError(error) }), 0)),
    ),
  );
  if (failures[0] && failures.length === recipients.length) throw failures[0].error;
  const tally = {
    devices: counts.reduce((sum, count) => sum + count, 0),
    skipped: failures.map(({ account, error }) => ({ account, code: error.code })),
  };
  return written.map((draft) => resultOf(deps, { ...draft, tally }));
}

/** Ephemeral sends get one try, in call order for each recipient, and leave nothing in the outbox. */
export function ephemeralSender(deps: Deps): (draft: Draft) => Promise<SendResult> {
  const send = inBatches<{ draft: Draft; call: RelayCall }, SendResult>({
    // A batch fails as one, so a send that the hook may refuse goes alone.
    maxSize: deps.config.hooks.onMessageEncrypted ? 1 : EPHEMERALS_PER_REQUEST,
    nextTurn: deps.nextTurn,
    run(items, queue) {
      const drafts = items.map(({ draft }) => draft);
      return sendTogether(deps, drafts, queue, (items.at(-1) ?? items[0]).call);
    },
  });
  return (draft) => send({ draft, call: deps.call() }, ephemeralQueueOf(draft));
}
