import type { Job } from '../../store/jobs.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { Post } from '../../wire/posts.js';
import { deliverShared } from '../groups/deliver-shared.js';
import { noteHolders } from '../groups/distribution.js';
import { credentialFor } from './credential.js';
import type { Postal } from './postal.js';
import { settle } from './settle.js';
import type { ReadyJob } from './step.js';

interface Parcel {
  readonly sealed: boolean;
  readonly entries: { readonly job: Job; readonly post: Post }[];
}

async function deliverParcel(
  postal: Postal,
  { sealed, entries }: Parcel,
  call: RelayCall,
  alone: boolean,
): Promise<void> {
  const credential = sealed && entries[0] ? await credentialFor(postal, entries[0].job, call) : undefined;
  const results = await postal.dispatcher.post(
    entries.map(({ post }) => post),
    { call, credential, alone },
  );
  const setbacks = await postal.transact((tx) => {
    const preMessages = entries.filter(({ job }, index) => job.kind === 'sender-key' && !results[index]?.refused);
    noteHolders(
      tx,
      preMessages.map(({ job, post }) => ({ job, devices: post.envelopes })),
    );
    return entries.map(({ job, post }, index) => settle(postal, tx, job, post, results[index] ?? {}));
  });
  const setback = setbacks.find((error) => error);
  if (setback) throw setback;
}

/** Posts encrypted jobs, and records the answers: the identified ones together, and the sealed ones by account. */
export async function deliver(
  postal: Postal,
  jobs: readonly ReadyJob[],
  call: RelayCall,
  alone: boolean,
): Promise<void> {
  const parcels = new Map<string, Parcel>();
  for (const job of jobs) {
    const { outgoing } = job;
    if (!('post' in outgoing)) return deliverShared(postal, job, outgoing, call);
    const sealed = outgoing.sealedUntil !== undefined;
    const key = sealed ? job.accountId : '';
    const parcel = parcels.get(key) ?? { sealed, entries: [] };
    parcels.set(key, parcel);
    parcel.entries.push({ job, post: outgoing.post });
  }
  const outcomes = await Promise.allSettled(
    [...parcels.values()].map((parcel) => deliverParcel(postal, parcel, call, alone)),
  );
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
}
