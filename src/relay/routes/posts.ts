import { SealstreamError } from '../../core/errors.js';
import type { Post, SealedPosts } from '../../wire/posts.js';
import { admits } from '../auth/group-tokens.js';
import { hashOfAccessKey, isSameSecret } from '../auth/secrets.js';
import { isBase64 } from '../bytes.js';
import type { Context } from '../context.js';
import { readAccounts } from '../directory.js';
import { copyOf, type Delivery, takeIn } from '../mail/intake.js';
import type { Handlers } from './handlers.js';

/** One answer for every cause, so that it does not tell which accounts exist. */
export const sealedSenderRefused = (): SealstreamError =>
  new SealstreamError('SEALED_SENDER_REFUSED', 'The access key or group send token does not admit these posts');

export function checkEnvelope(envelope: string): void {
  if (!isBase64(envelope)) throw new SealstreamError('INVALID_REQUEST', 'An envelope is not base64');
}

function deliveryOf(post: Post): Delivery {
  const { key, accountId, envelopes, partial, ephemeral, relayReceipt, wake, deliverWithinMs } = post;
  envelopes.forEach(({ envelope }) => checkEnvelope(envelope));
  return { key, accountId, copies: envelopes.map(copyOf), partial, ephemeral, relayReceipt, wake, deliverWithinMs };
}

async function isAdmitted(context: Context, accountId: string, shown: SealedPosts): Promise<boolean> {
  const account = (await readAccounts(context.storage, [accountId])).get(accountId);
  if (!account) return false;
  return (
    account.sealedFromAnyone === 1 ||
    (shown.accessKey !== undefined && isSameSecret(hashOfAccessKey(shown.accessKey), account.accessKeyHash)) ||
    (shown.groupToken !== undefined && admits(context, shown.groupToken, [accountId]))
  );
}

export function postRoutes(context: Context): Handlers<'send' | 'sendSealed'> {
  return {
    async send({ posts }, { caller }) {
      return { results: await takeIn(context, posts.map(deliveryOf), { sender: caller }) };
    },

    async sendSealed(request) {
      const [accountId, another] = new Set(request.posts.map((post) => post.accountId));
      if (!accountId || another) throw new SealstreamError('INVALID_REQUEST', 'Sealed posts must be for one account');
      if (!(await isAdmitted(context, accountId, request))) throw sealedSenderRefused();
      return { results: await takeIn(context, request.posts.map(deliveryOf), {}) };
    },
  };
}
