import * as t from 'io-ts';
import { defer } from 'rxjs';
import { firstUnlessAborted } from '../../core/abort.js';
import { SealstreamError } from '../../core/errors.js';
import type { Runtime } from '../../core/runtime.js';
import { answeredInTime } from '../../transport/in-time.js';
import type { AnonymousCall, RelayCalls } from '../../transport/relay-server.js';
import { deviceRecords, linkPayload, registrationResult } from '../../wire/accounts.js';
import { fileLimit, partContent, partIndexes } from '../../wire/attachments.js';
import { type Codec, refusedField } from '../../wire/codec.js';
import { featureList } from '../../wire/connection.js';
import { groupEndorsements, groupHistory, publicParams } from '../../wire/groups.js';
import { certificate, claimedKeys, keyStatus } from '../../wire/keys.js';
import { postResults, sharedPostResult } from '../../wire/posts.js';

type Method = (...args: never[]) => Promise<unknown>;

const endorsed = t.refinement(t.type({ publicParams }), groupEndorsements.is);

/** Holds a custom relay to what the transport holds ours to: a deadline, coded errors, and answers of the right shape. */
export function checkedRelay(relay: RelayCalls, runtime: Runtime): RelayCalls {
  function checked<Owner extends object, Name extends keyof Owner>(
    owner: Owner,
    name: Name,
    answer: Codec<unknown>,
  ): Owner[Name] {
    const method = owner[name] as Method | undefined;
    if (!method) return undefined as Owner[Name];
    return (async (...args: unknown[]) => {
      const call = args.pop() as AnonymousCall;
      const abandoned = new AbortController();
      const answer$ = defer(async () =>
        method.apply(owner, [...args, { ...call, signal: abandoned.signal }] as never[]),
      ).pipe(answeredInTime(runtime.scheduler));
      const value = await firstUnlessAborted(answer$, call.signal).catch((error: unknown) => {
        abandoned.abort(error);
        throw error;
      });
      if (answer.is(value)) return value;
      const message = `The relay's answer to ${String(name)}() is ill-formed at ${refusedField(answer, value)}`;
      throw new SealstreamError('INVALID_RESPONSE', message, { retryable: true });
    }) as Owner[Name];
  }

  const { keys, attachments, devices, groups } = relay;
  return {
    features: checked(relay, 'features', featureList),
    send: checked(relay, 'send', postResults),
    sendUnidentified: checked(relay, 'sendUnidentified', postResults),
    sendMultiRecipientUnidentified: checked(relay, 'sendMultiRecipientUnidentified', sharedPostResult),
    deleteAccount: checked(relay, 'deleteAccount', t.unknown),
    keys: {
      register: checked(keys, 'register', registrationResult),
      status: checked(keys, 'status', keyStatus),
      upload: checked(keys, 'upload', t.unknown),
      claim: checked(keys, 'claim', claimedKeys),
      certificate: checked(keys, 'certificate', certificate),
    },
    attachments: attachments && {
      limit: checked(attachments, 'limit', fileLimit),
      create: checked(attachments, 'create', partIndexes),
      // The client frees the bytes of parts, so a relay that keeps them must have others.
      upload: (part, call) =>
        checked(attachments, 'upload', t.unknown)({ ...part, bytes: new Uint8Array(part.bytes) }, call),
      download: async (part, call) => new Uint8Array(await checked(attachments, 'download', partContent)(part, call)),
      complete: checked(attachments, 'complete', t.unknown),
      remove: checked(attachments, 'remove', t.unknown),
    },
    devices: devices && {
      createLink: checked(devices, 'createLink', t.unknown),
      readLink: checked(devices, 'readLink', linkPayload),
      list: checked(devices, 'list', deviceRecords),
      remove: checked(devices, 'remove', t.unknown),
    },
    groups: groups && {
      change: checked(groups, 'change', t.unknown),
      history: checked(groups, 'history', groupHistory),
      endorse: checked(groups, 'endorse', endorsed),
    },
  };
}
