import type { SealstreamError } from '../../../core/errors.js';
import type { Job } from '../../../store/jobs.js';
import type { Tables } from '../../../store/tables.js';
import type { Tx } from '../../client-store.js';
import type { JobType } from '../../outbox/jobs.js';
import { failSendOf, skipping } from '../../outbox/sends.js';
import { endJob } from '../../outbox/settle.js';
import { unknownGroup } from './membership.js';
import { planShared, type SharedPostDeps } from './plan-shared.js';
import { postShared } from './post-shared.js';

/** `group` is a message's shared post, `sender-key` a pre-message before it, and `member` a member's own post. */
export function groupJobs(deps: SharedPostDeps): Record<'group' | 'sender-key' | 'member', JobType> {
  const membersOf = ({ groups }: Tables, { groupId = '' }: Job): object => groups.get(groupId)?.members ?? {};
  const forOneMember = {
    isObsolete: (tables: Tables, job: Job): boolean | SealstreamError =>
      tables.groups.get(job.groupId ?? '') ? !Object.hasOwn(membersOf(tables, job), job.accountId) : unknownGroup(),
    onGivenUp: (tx: Tx, job: Job, { code }: SealstreamError): void =>
      endJob(deps, tx, job, (send) => skipping(send, job.name ?? job.accountId, code)),
  };
  return {
    group: {
      needsApproval: true,
      onGivenUp: (tx, job, error) => failSendOf(deps, tx, job, error),
      shared: {
        accounts: (tables, job) => [deps.self.accountId, ...Object.keys(membersOf(tables, job))],
        plan: (op, job, refusals) => planShared(deps, op, job, refusals),
        post: (job, call) => postShared(deps, job, call),
      },
    },
    'sender-key': {
      ...forOneMember,
      onAccepted({ distributions, holders }, { groupId = '', accountId, distributionId }, { envelopes }) {
        if (distributions.get(groupId)?.distributionId !== distributionId) return;
        for (const device of envelopes) holders.add(groupId, accountId, device);
      },
    },
    member: {
      ...forOneMember,
      needsApproval: true,
      describe: (_, { accountId }) => ({ application: true, wakes: accountId !== deps.self.accountId }),
      onAccepted: ({ deliveries }, { serial, accountId, name = accountId }) => deliveries.advance(serial, name, 'sent'),
      counts: ({ accountId }) => accountId !== deps.self.accountId,
    },
  };
}
