import { fromBase64 } from '../../core/bytes.js';
import { SealstreamError } from '../../core/errors.js';
import type { Job, PairwisePost } from '../../store/jobs.js';
import type { Tables } from '../../store/tables.js';
import { allEnded, groupBy } from '../concurrency.js';
import type { KeyOperation } from '../key-operations.js';
import { lacksCapability, listDevicesFirst, splitByDevice } from './capabilities.js';
import type { OutboxDeps } from './deps.js';
import { REQUEST_SIZE, sizeOf } from './dispatcher.js';
import { encryptPosts, isOvertaken, type PostContent } from './encrypt.js';
import type { Plan, ReadyJob } from './jobs.js';
import type { Prerequisite, Refusals } from './pipeline.js';
import { type BlockedReason, type Destination, identityBlock, isBlocked, type Route, routeTo } from './routes.js';
import { endJob, giveUp, keepsRetryCopy } from './settle.js';

/** A job that can leave: it has its post, or all that it takes to make one. */
interface Routed {
  readonly job: Job;
  readonly toEncrypt?: { readonly route: Route; readonly content: PostContent };
  outgoing?: PairwisePost;
}

const keyOf = ({ accountId, deviceId }: Job): string => `${accountId}.${deviceId ?? ''}`;

function destinationOf({ accountId, name, deviceId, groupId }: Job): Destination {
  return { accountId, name, deviceId, groupId, channel: 'durable' };
}

export const missingPayload = (): SealstreamError =>
  new SealstreamError('STORE_FAILED', 'The message is missing from the store');

function contentOf(deps: OutboxDeps, tables: Tables, job: Job): PostContent | undefined {
  const { serial, accountId, replaces, outgoing } = job;
  const payload = job.payload === undefined ? tables.sends.payload(serial) : fromBase64(job.payload);
  const { application = false, isRetryRequest, wakes } = deps.typeOf(job).describe?.(tables, job) ?? {};
  const relayReceiptFor = application && accountId !== deps.self.accountId ? serial : undefined;
  const repeats = outgoing as PairwisePost | undefined;
  return (
    payload && {
      serial: job.envelopeSerial ?? serial,
      application,
      payload,
      isRetryRequest,
      wakes,
      replaces,
      relayReceiptFor,
      repeats,
    }
  );
}

/** Plans a run of jobs that each go to one account, and encrypts as many as fit a request. */
export async function planPairwise(
  deps: OutboxDeps,
  op: KeyOperation,
  jobs: readonly Job[],
  refusals: Refusals,
): Promise<Plan> {
  const { tables } = op;
  const routes = new Map<string, Route | BlockedReason>();
  const prerequisites = new Map<string, Prerequisite>();
  const routed: Routed[] = [];
  let size = 0;

  for (const job of jobs) {
    if (size > REQUEST_SIZE) break;
    const obsolete = deps.typeOf(job).isObsolete?.(tables, job);
    if (obsolete) {
      op.write((tx) => (obsolete === true ? endJob(deps, tx, job) : giveUp(deps, tx, job, obsolete)));
      continue;
    }
    if (lacksCapability(tables, job)) {
      const listing = refusals.has(keyOf(job)) ? undefined : listDevicesFirst(deps, job, jobs);
      if (listing) prerequisites.set(keyOf(job), listing);
      else op.write((tx) => splitByDevice(deps, tx, job));
      continue;
    }
    const [key, type] = [keyOf(job), deps.typeOf(job)];
    // An overtaken post is made again. Its serial stays, so nobody sees it twice.
    const outgoing =
      job.outgoing && 'post' in job.outgoing && !isOvertaken(op, job.outgoing) ? job.outgoing : undefined;
    const waitMs = outgoing ? 0 : (type.beforeEncrypting?.(op, job) ?? 0);
    if (waitMs > 0 && routed.length + prerequisites.size === 0) return { waitMs };
    if (waitMs > 0) break;
    if (!outgoing && (type.beforeEncrypting ?? !routes.has(key)))
      routes.set(key, routeTo(deps, op, destinationOf(job)));

    const found =
      refusals.get(key) ?? (outgoing ? identityBlock(deps, tables.contacts.get(job.accountId)) : routes.get(key));
    if (typeof found === 'function') prerequisites.set(key, found);
    else if (found && isBlocked(found)) {
      if (found.code === 'UNTRUSTED_IDENTITY' && type.waitsForTrust) return { blockedBy: found };
      op.write((tx) => giveUp(deps, tx, job, found));
    } else {
      const content = found && contentOf(deps, tables, job);
      if (outgoing ?? content) routed.push({ job, outgoing, toEncrypt: content && { route: found, content } });
      else op.write((tx) => giveUp(deps, tx, job, missingPayload()));
      size += outgoing ? sizeOf(outgoing.post) : (content?.payload.length ?? 0) * (found?.devices.length ?? 0);
    }
  }
  if (prerequisites.size > 0) return { prerequisites };
  await encryptAll(deps, op, routed);
  return { ready: firstRequest(routed) };
}

/** Accounts are encrypted for side by side. Two destinations of one account may share a session, so they take turns. */
async function encryptAll(deps: OutboxDeps, op: KeyOperation, routed: readonly Routed[]): Promise<void> {
  const unencrypted = routed.filter((entry): entry is Required<Routed> => !!entry.toEncrypt);

  async function encryptForAccount(entries: readonly Required<Routed>[]): Promise<void> {
    for (const run of groupBy(entries, ({ job }) => keyOf(job))) {
      const [{ job, toEncrypt }] = run;
      const contents = run.map((entry) => entry.toEncrypt.content);
      const posts = await encryptPosts(deps, op, destinationOf(job), toEncrypt.route, contents);
      run.forEach((entry, index) => (entry.outgoing = posts[index] as PairwisePost));
    }
  }

  if (unencrypted.length === 0) return;
  await allEnded(groupBy(unencrypted, ({ job }) => job.accountId).map(encryptForAccount));
  op.write(({ jobs, copies }) => {
    for (const entry of unencrypted) {
      const { job, toEncrypt, outgoing } = entry;
      const { serial, accountId } = job;
      const { contact, devices } = toEncrypt.route;
      if (!jobs.setOutgoing(job.seq, outgoing) || !keepsRetryCopy(deps, job)) continue;
      for (const device of devices) copies.set({ serial, accountId, identityKey: contact.identityKey, ...device });
    }
  });
}

/** Sealed and identified posts travel apart, so one account's must not leave together, or they could swap places. */
function firstRequest(routed: readonly Routed[]): ReadyJob[] {
  const ready: ReadyJob[] = [];
  const isSealed = new Map<string, boolean>();
  let size = 0;
  for (const { job, outgoing } of routed as readonly Required<Routed>[]) {
    const sealed = outgoing.sealedUntil !== undefined;
    size += sizeOf(outgoing.post);
    if (ready.length > 0 && (size > REQUEST_SIZE || isSealed.get(job.accountId) === !sealed)) break;
    isSealed.set(job.accountId, sealed);
    ready.push({ ...job, outgoing });
  }
  return ready;
}
