import { concatMap, defer, from } from 'rxjs';
import { firstUnlessAborted } from '../../core/abort.js';
import { hasCode, SealstreamError } from '../../core/errors.js';
import { slots } from '../../operators/slots.js';
import type { RelayCall } from '../../transport/relay-server.js';
import { POSTS_PER_REQUEST } from '../../wire/limits.js';
import type { Post, PostResult, SealedPosts, SharedPost, SharedPostResult } from '../../wire/posts.js';
import type { Uses } from '../core.js';
import { REQUEST_SLOTS } from '../limits.js';

/** Tells when a request has its slot, and when it has ended. `entering` may throw to call it off. */
export interface CallWatcher {
  entering(): void;
  left(): void;
}

export interface Dispatch {
  readonly call: RelayCall;
  /** Present for sealed posts, which are all for one account. */
  readonly credential?: Omit<SealedPosts, 'posts'>;
  /** Share no request with other posts. */
  readonly alone?: boolean;
  readonly watcher?: CallWatcher;
}

interface OpenRequest {
  readonly call: RelayCall;
  /** The posts of each caller. */
  readonly runs: (readonly Post[])[];
  count: number;
  size: number;
  readonly results: Promise<Map<Post, PostResult | undefined>>;
}

/** A request grows to this many characters of envelopes. One post alone may be larger. */
export const REQUEST_SIZE = 1024 * 1024;

/** Permanent refusals of a whole request. The Relay has stored nothing of it. */
const DEFINITE = [
  'SEALED_SENDER_REFUSED',
  'REQUEST_TOO_LARGE',
  'MESSAGE_TOO_LARGE',
  'MAILBOX_FULL',
  'UNKNOWN_ACCOUNT',
  'DEVICE_REVOKED',
];

export const sizeOf = ({ envelopes }: Post): number =>
  envelopes.reduce((size, { envelope }) => size + envelope.length, 0);

/** Gets posts to the Relay through the request slots. Identified posts that are ready together share a request. */
export class Dispatcher {
  readonly #inSlot = slots(REQUEST_SLOTS);
  #open: OpenRequest | undefined;

  constructor(private readonly deps: Uses<'relay' | 'nextTurn'>) {}

  /** One result for each post. It rejects only when it is unknown what the Relay has. */
  async post(posts: readonly Post[], { call, credential, alone, watcher }: Dispatch): Promise<readonly PostResult[]> {
    if (credential || alone || watcher) return this.#request(call, () => this.#send(posts, call, credential), watcher);
    const size = posts.reduce((sum, post) => sum + sizeOf(post), 0);
    const open = this.#open;
    const fits =
      open?.call.signal === call.signal &&
      open.count + posts.length <= POSTS_PER_REQUEST &&
      open.size + size <= REQUEST_SIZE;
    const request = fits ? open : this.#openRequest(call);
    request.runs.push(posts);
    request.count += posts.length;
    request.size += size;
    const results = await request.results;
    return posts.map((post) => results.get(post) ?? {});
  }

  fanOut(post: SharedPost, call: RelayCall): Promise<SharedPostResult> {
    const { relay } = this.deps;
    return this.#request(
      call,
      async () => (await relay.sendMultiRecipientUnidentified?.({ ...post }, { signal: call.signal })) ?? unsupported(),
    );
  }

  /** It takes more posts until it has its slot. */
  #openRequest(call: RelayCall): OpenRequest {
    const runs: OpenRequest['runs'] = [];
    const results = this.#request(call, async () => {
      if (this.#open?.runs === runs) this.#open = undefined;
      // Keys start with a serial, so this is call order, whichever encryption ended first.
      const posts = runs.sort(([a], [b]) => (a!.key < b!.key ? -1 : 1)).flat();
      const answers = await this.#send(posts, call);
      return new Map(posts.map((post, index) => [post, answers[index]]));
    });
    return (this.#open = { call, runs, count: 0, size: 0, results });
  }

  #request<T>(call: RelayCall, send: () => Promise<T>, watcher?: CallWatcher): Promise<T> {
    const request$ = defer(() => {
      watcher?.entering();
      return send().finally(() => watcher?.left());
    }).pipe(this.#inSlot);
    return firstUnlessAborted(from(this.deps.nextTurn()).pipe(concatMap(() => request$)), call.signal);
  }

  /** A post's `deliverWithinMs` may be a getter, which is read only now that the request has its slot. */
  async #send(
    posts: readonly Post[],
    call: RelayCall,
    credential?: Dispatch['credential'],
  ): Promise<readonly PostResult[]> {
    const { relay } = this.deps;
    posts = posts.map((post) => ('deliverWithinMs' in post ? { ...post } : post));
    try {
      const results = credential
        ? ((await relay.sendUnidentified?.({ posts, ...credential }, { signal: call.signal })) ?? unsupported())
        : await relay.send(posts, call);
      if (results.length === posts.length) return results;
      throw new SealstreamError('INVALID_RESPONSE', 'The Relay did not answer each post once', { retryable: true });
    } catch (error) {
      if (!hasCode(error, ...DEFINITE)) throw error;
      if (error.code !== 'REQUEST_TOO_LARGE' || posts.length === 1)
        return posts.map(() => ({ refused: { code: error.code } }));
      // The operator takes smaller requests than we make.
      const half = posts.length >> 1;
      return [
        ...(await this.#send(posts.slice(0, half), call, credential)),
        ...(await this.#send(posts.slice(half), call, credential)),
      ];
    }
  }
}

function unsupported(): never {
  throw new SealstreamError('UNSUPPORTED', 'The relay does not offer sealed sender');
}
