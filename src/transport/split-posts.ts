import { hasCode } from '../core/errors.js';
import { RecentMap } from '../core/recent-map.js';
import { POSTS_PER_REQUEST } from '../wire/limits.js';
import type { Post, PostResult } from '../wire/posts.js';
import { POSTS_REQUEST_BYTES } from './limits.js';
import { invalidResponse } from './responses.js';

/** The most JSON that goes around a post, and around each of its envelopes. */
const POST_BYTES = 320;
const ENVELOPE_BYTES = 64;
const REMEMBERED_POSTS = 10 * POSTS_PER_REQUEST;

type Request = (posts: readonly Post[]) => Promise<readonly PostResult[]>;

const sizeOf = ({ envelopes }: Post): number =>
  envelopes.reduce((size, { envelope }) => size + ENVELOPE_BYTES + envelope.length, POST_BYTES);
const totalSize = (posts: readonly Post[]): number => posts.reduce((size, post) => size + sizeOf(post), 0);
const idOf = ({ accountId, key }: Post): string => `${accountId} ${key}`;

/** The first posts that fit, and at least one. */
function fitting(posts: readonly Post[], maxBytes: number): readonly Post[] {
  let bytes = 0;
  return posts.filter((post, index) => (bytes += sizeOf(post)) <= maxBytes || index === 0);
}

/** After a stale device set, the Relay refuses a request's later posts to that account, so that none overtakes. */
function refuseBehindStale(posts: readonly Post[], results: Map<Post, PostResult>): void {
  const stale = new Map<string, PostResult>();
  for (const post of posts) {
    const result = results.get(post) ?? stale.get(post.accountId);
    if (result) results.set(post, result);
    if (result?.refused?.code === 'STALE_DEVICES') stale.set(post.accountId, result);
  }
}

/**
 * Sends posts in as many requests as their size takes, one after another, and answers as one request would. It makes
 * its requests smaller for good when a proxy or the Relay refuses one as too large.
 */
export function postSplitter(): (posts: readonly Post[], request: Request) => Promise<readonly PostResult[]> {
  let maxBytes = POSTS_REQUEST_BYTES;
  // What was accepted before a later part failed. Otherwise a tight rate limit would stop each retry at the same part.
  const acceptedEarlier = new RecentMap<string, PostResult>(REMEMBERED_POSTS);

  /** Gives no results for a part that must be split further. */
  async function sendPart(part: readonly Post[], request: Request, isFirst: boolean): Promise<readonly PostResult[]> {
    try {
      const results = await request(part);
      if (results.length === part.length) return results;
      throw invalidResponse('does not have one result for each post');
    } catch (error) {
      if (hasCode(error, 'REQUEST_TOO_LARGE') && part.length > 1) {
        maxBytes = Math.min(maxBytes, totalSize(part) / 2);
        return [];
      }
      // To throw one of these would say that none of the posts was stored.
      const isRefusal =
        hasCode(error, 'REQUEST_TOO_LARGE') || (!isFirst && hasCode(error, 'SEALED_SENDER_REFUSED', 'DEVICE_REVOKED'));
      if (isRefusal) return part.map(() => ({ refused: { code: error.code } }));
      throw error;
    }
  }

  function takeAccepted(posts: readonly Post[]): Map<Post, PostResult> {
    const results = new Map<Post, PostResult>();
    for (const post of posts) {
      const result = acceptedEarlier.get(idOf(post));
      if (result && acceptedEarlier.delete(idOf(post))) results.set(post, result);
    }
    return results;
  }

  return async (posts, request) => {
    const results = takeAccepted(posts);
    try {
      for (let unsent; (unsent = posts.filter((post) => !results.has(post))).length > 0;) {
        const part = fitting(unsent, maxBytes);
        const answers = await sendPart(part, request, results.size === 0);
        answers.forEach((result, at) => results.set(part[at] as Post, result));
        refuseBehindStale(posts, results);
      }
    } catch (error) {
      for (const [post, result] of results) if (!result.refused) acceptedEarlier.set(idOf(post), result);
      throw error;
    }
    return posts.map((post) => results.get(post) as PostResult);
  };
}
