import { firstUnlessAborted } from '../core/abort.js';
import { hasCode } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import type { MailboxTransport } from '../mailbox/contract.js';
import { proofText } from '../wire/accounts.js';
import type { Acceptance, Post, PostResult } from '../wire/posts.js';
import type { PresenceUpdate } from '../wire/presence.js';
import { type Route, routes } from '../wire/routes.js';
import { deviceTokens } from './device-tokens.js';
import { requireFeature } from './features.js';
import { mailboxTransport } from './mailbox-transport.js';
import type { Network } from './network.js';
import { PresenceFrames } from './presence-frames.js';
import { relayHttp } from './relay-http.js';
import type { AnonymousCall, RelayCall, RelayCalls } from './relay-server.js';
import { postSplitter } from './split-posts.js';

/** How this device proves itself. The private keys stay with the client. */
export interface Prover {
  readonly deviceKey: () => string;
  readonly signAsDevice: (text: string) => string;
  readonly signAsAccount: (text: string) => string;
  /** The call on which a token is renewed. */
  readonly currentCall: () => RelayCall;
}

/** Presence, which only a Sealstream Relay has. */
export interface PresenceLink extends PresenceFrames {
  readonly update: (update: PresenceUpdate, call: RelayCall) => Promise<unknown>;
}

function withoutDuplicate<Result extends Acceptance>(result: Result): Result {
  return { ...result, duplicate: undefined };
}

/** Takes the time since now off a post's `deliverWithinMs`, for a request that has to wait for another. */
function countdown({ scheduler }: Runtime): <P extends Pick<Post, 'deliverWithinMs'>>(post: P) => P {
  const startedAt = scheduler.now();
  return (post) =>
    post.deliverWithinMs === undefined
      ? post
      : { ...post, deliverWithinMs: Math.max(0, Math.round(post.deliverWithinMs - (scheduler.now() - startedAt))) };
}

/** Repeats an uncertain request once. The first may have stored what the repeat finds, so `duplicate` says nothing. */
async function repeatIfUncertain<Answer>(
  request: () => Promise<Answer>,
  discount: (answer: Answer) => Answer,
): Promise<Answer> {
  try {
    return await request();
  } catch (error) {
    if (!hasCode(error, 'DELIVERY_UNCERTAIN')) throw error;
    return discount(await request());
  }
}

/** A Sealstream Relay at a URL. */
export function hostedRelay(
  relayUrl: string,
  network: Network,
  runtime: Runtime,
  prover: Prover,
): { calls: RelayCalls; mailbox: MailboxTransport; presence: PresenceLink } {
  const getToken = deviceTokens(runtime, async () => {
    const call = prover.currentCall();
    const { challenge } = await ask(routes.challenge, {}, call);
    const claim = { accountId: call.accountId, deviceId: call.deviceId, deviceKey: prover.deviceKey(), challenge };
    return ask(routes.token, { ...claim, proof: prover.signAsDevice(proofText('token', claim)) }, call);
  });
  const http = relayHttp({ relayUrl, network, runtime, getToken });

  function ask<Request, Response>(
    route: Route<Request, Response>,
    body: Request,
    { signal }: AnonymousCall,
  ): Promise<Response> {
    return firstUnlessAborted(http.call(route, body), signal);
  }

  const inParts = postSplitter();

  function sendPosts<Request extends { readonly posts: readonly Post[] }>(
    route: Route<Request, { results: readonly PostResult[] }>,
    request: Request,
    call: AnonymousCall,
  ): Promise<readonly PostResult[]> {
    const withTimeLeft = countdown(runtime);
    return inParts(request.posts, (part) =>
      repeatIfUncertain(
        async () => (await ask(route, { ...request, posts: part.map(withTimeLeft) }, call)).results,
        (results) => results.map(withoutDuplicate),
      ),
    );
  }

  const calls: RelayCalls = {
    features: ({ signal }) => firstUnlessAborted(http.features$, signal),
    send: (posts, call) => sendPosts(routes.send, { posts }, call),
    sendUnidentified: (request, call) => sendPosts(routes.sendSealed, request, call),
    sendMultiRecipientUnidentified(post, call) {
      const withTimeLeft = countdown(runtime);
      return repeatIfUncertain(() => ask(routes.sendShared, withTimeLeft(post), call), withoutDuplicate);
    },
    deleteAccount: (call) => ask(routes.deleteAccount, {}, call),
    keys: {
      async register(registration, call) {
        const { challenge } = await ask(routes.challenge, {}, call);
        const text = proofText('register', { ...registration, challenge });
        const proofs = { challenge, proof: prover.signAsDevice(text), identityProof: prover.signAsAccount(text) };
        return ask(routes.register, { ...registration, ...proofs }, call);
      },
      status: (call) => ask(routes.keyStatus, {}, call),
      upload: (upload, call) => ask(routes.uploadKeys, upload, call),
      claim: async (claim, call) => (await ask(routes.claimKeys, claim, call)).accounts,
      certificate: async (call) => (await ask(routes.certificate, {}, call)).certificate,
    },
    attachments: {
      async limit(call) {
        await requireFeature(calls, 'attachments', call);
        return (await ask(routes.fileLimit, {}, call)).maxBytes;
      },
      create: async (file, call) => (await ask(routes.createFile, file, call)).storedParts,
      upload: (part, call) => ask(routes.uploadPart, part, call),
      complete: (file, call) => ask(routes.completeFile, file, call),
      remove: (file, call) => ask(routes.removeFile, file, call),
      download: (part, call) => ask(routes.downloadPart, part, call),
    },

    devices: {
      createLink: (link, call) => ask(routes.createLink, link, call),
      readLink: async (linkId, call) => (await ask(routes.readLink, { linkId }, call)).payload,
      list: async (call) => (await ask(routes.listDevices, {}, call)).devices,
      remove: (deviceId, call) => ask(routes.removeDevice, { deviceId }, call),
    },
    groups: {
      change: (change, call) => ask(routes.changeGroup, change, call),
      history: (groupId, after, call) => ask(routes.groupHistory, { groupId, after }, call),
      async endorse(groupId, call) {
        const { publicParams } = await ask(routes.groupAuthority, {}, call);
        return { ...(await ask(routes.endorseGroup, { groupId }, call)), publicParams };
      },
    },
  };
  const frames = new PresenceFrames();
  const presence: PresenceLink = { ...frames, update: (update, call) => ask(routes.updatePresence, update, call) };
  return { calls, presence, mailbox: mailboxTransport(http, frames) };
}
